"""Answers each request once a kernel has ended."""

import http.server
import os

import cupy
import demo

launch = demo.prepare()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        launch()
        cupy.cuda.Device().synchronize()
        self.send_response(204)
        self.end_headers()


http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
