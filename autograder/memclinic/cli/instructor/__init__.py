"""The instructor's commands."""

from memclinic.cli.instructor.courses import course
from memclinic.cli.instructor.exercises import new
from memclinic.cli.instructor.gradescope import gradescope
from memclinic.cli.instructor.grading import grade
from memclinic.cli.instructor.lms import collect, export, feedback
from memclinic.cli.instructor.reviewing import review

__all__ = ["collect", "course", "export", "feedback", "grade", "gradescope", "new", "review"]
