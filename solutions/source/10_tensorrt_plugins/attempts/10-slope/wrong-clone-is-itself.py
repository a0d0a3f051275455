# fails: hands_over
import numpy as np
from memclinic.cuda.plugins import Creator, Plugin, float_fields


class LeakyRelu(Plugin):
    def __init__(self, slope):
        super().__init__("ClinicLeakyRelu")
        self.slope = slope
        self.saved = np.array([slope], np.float32)

    def clone(self):
        return self

    def get_fields_to_serialize(self):
        return float_fields(slope=self.saved)


class LeakyReluCreator(Creator):
    def create_plugin(self, name, fields, phase):
        return LeakyRelu(float(fields[0].data[0]))


creator = LeakyReluCreator("ClinicLeakyRelu", "slope")
