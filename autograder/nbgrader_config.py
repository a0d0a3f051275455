"""nbgrader's settings for a Tensor Memory Clinic course. Add your own below."""

from memclinic.grading.configuration import configure

c = get_config()  # noqa: F821
configure(c)
