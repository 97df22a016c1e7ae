"""Hide the answers that were not given, in a survey of yes-or-no questions."""

import numpy as np
import pandas as pd

PEOPLE, QUESTIONS = 300, 600

random = np.random.RandomState(1)
answers = pd.DataFrame(random.randint(2, size=(PEOPLE, QUESTIONS)).astype(bool))
left_blank = pd.DataFrame(random.randint(2, size=(PEOPLE, QUESTIONS)).astype(bool))


def workload():
    return answers.mask(left_blank)
