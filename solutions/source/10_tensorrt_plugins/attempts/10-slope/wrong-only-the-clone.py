# fails: survives_saving
from memclinic.cuda.plugins import Creator, Plugin, float_fields


class LeakyRelu(Plugin):
    def __init__(self, slope):
        super().__init__("ClinicLeakyRelu")
        self.slope = slope

    def clone(self):
        return LeakyRelu(self.slope)

    def get_fields_to_serialize(self):
        return float_fields()


class LeakyReluCreator(Creator):
    def create_plugin(self, name, fields, phase):
        return LeakyRelu(float(fields[0].data[0]) if len(fields) else 0.1)


creator = LeakyReluCreator("ClinicLeakyRelu", "slope")
