"""A forked child can use the card only if its parent has not started the driver."""

import multiprocessing

import demo

child = multiprocessing.get_context("fork").Process(target=demo.prepare)
child.start()
child.join()
assert child.exitcode == 0, "the child could not use the card"
launch = demo.prepare()


def workload():
    launch()
