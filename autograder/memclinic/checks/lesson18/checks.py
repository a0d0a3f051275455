"""Lesson 18 has a case from each project. Their scenarios and checks are in checks/cases/."""

from memclinic.checks.cases import bank

LESSON = bank.LESSON

recorder = bank.project("recorder").exercise
trainer = bank.project("trainer").exercise
server = bank.project("server").exercise
