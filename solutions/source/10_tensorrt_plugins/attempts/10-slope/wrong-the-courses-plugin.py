# fails: withheld
from memclinic.cuda.plugins import LeakyReluCreator

creator = LeakyReluCreator()
