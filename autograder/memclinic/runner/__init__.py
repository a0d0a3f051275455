"""The service that checks learners' answers for them, on grading's workers."""
