"""Attempts at tasks, and the runs that hold them. Each line imports only from those below it.

evaluation, estimate, predictions, checking    what the commands call
gold, arms/                                    the real fix as a model; a file per arm, and their table
repairing, deciding                            the steps that arms share
run/                                           what an arm gets and returns; grades, records, resumption, budget
prompts/                                       the templates, and what fills them
review, written_test, editing                  score a review, run a model's test, apply a reply
grader, feedback, arm_settings                 work in sandboxes, done once for equal patches; an arm's flags
"""
