"""Experiments on the questions that the two papers leave open. See docs/open-questions.md."""
