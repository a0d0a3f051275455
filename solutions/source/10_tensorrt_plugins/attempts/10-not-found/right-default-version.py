from memclinic import trt
from memclinic.cuda.plugins import Creator, LeakyRelu


class MyCreator(Creator):
    def create_plugin(self, name, fields, phase):
        return LeakyRelu(float(next(field.data[0] for field in fields if field.name == "slope")))


creator = MyCreator("ClinicLeakyRelu", "slope")


def register():
    trt.get_plugin_registry().register_creator(creator, "")
