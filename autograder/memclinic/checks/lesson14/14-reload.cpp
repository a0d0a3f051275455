#include <trials/trial.h>

#include <stdexcept>

namespace driver {

trial::Plans build() { return {trial::givenPlan("plan 0"), trial::givenPlan("plan 1")}; }

void infer(Model& model, const std::string& name) {
  trial::Array x = trial::input("x");
  trial::follow(model.context());
  trial::record(name, {x.shape, clinic::infer(model.context(), x.shape, x.values)});
}

void use(const trial::Plans& plans) {
  clinic::registerGain();
  trial::followDeaths(plans[0]);
  auto doing = [](const char* what) {
    trial::step(what);
    trial::text("doing", what);
  };
  {
    doing("making a Model and running it");
    Model model(plans[0]);
    infer(model, "first");

    doing("reloading the Model with another engine");
    model.reload(plans[1]);
    infer(model, "reloaded");
    trial::number("alive after reloading", trial::survivors());

    doing("reloading the Model from a damaged file, and running it again");
    try {
      model.reload(clinic::Plan(1000, 'x'));
    } catch (const std::runtime_error& error) {
      trial::text("refusal", error.what());
    }
    infer(model, "after the damaged file");

    doing("reloading the Model when no context can be made, and running it again");
    trial::number("contexts refused", trial::refusingContexts(model.context().getEngine(), [&] {
      try {
        model.reload(plans[1]);
      } catch (const std::runtime_error& error) {
        trial::text("no context", error.what());
      }
    }));
    infer(model, "after the missing context");
    doing("destroying the Model");
  }
  trial::number("alive at the end", trial::survivors());
}

}  // namespace driver

int main() { return trial::run(driver::build, driver::use); }
