# fails: use-after-free
import numpy as np
from memclinic.cuda.plugins import Creator, Plugin, float_fields


class LeakyRelu(Plugin):
    def __init__(self, slope):
        super().__init__("ClinicLeakyRelu")
        self.slope = slope

    def clone(self):
        return LeakyRelu(self.slope)

    def get_fields_to_serialize(self):
        return float_fields(slope=np.array([self.slope], np.float32))


class LeakyReluCreator(Creator):
    def create_plugin(self, name, fields, phase):
        return LeakyRelu(float(fields[0].data[0]))


creator = LeakyReluCreator("ClinicLeakyRelu", "slope")
