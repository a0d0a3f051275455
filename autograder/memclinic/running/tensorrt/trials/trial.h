// What the drivers of checks that run an engine report with. Like native/probe.h, but without libtorch,
// which would take seconds to load. Drivers judge nothing.
#pragma once
#include <clinic/engine.h>

#include <functional>
#include <string>

namespace trial {

struct Array {
  nvinfer1::Dims shape;
  std::vector<float> values;
};

Array input(const std::string& name);
bool hasInput(const std::string& name);

// Say what the check does next, so that "The check was <doing>" reads well.
void step(const std::string& doing);
void record(const std::string& name, const Array& array);
void record(const std::string& name, const clinic::Plan& plan);
void number(const std::string& name, double value);
void text(const std::string& name, const std::string& value);
// Report the answer's lines that are running now, innermost first.
void lines(const std::string& name);

using Plans = std::vector<clinic::Plan>;

// Call `build` in one process, and give what it saved to `use` in another. This is all of main().
int run(Plans (*build)(), void (*use)(const Plans&));
// A builder takes seconds to start, so checks/kept_engines.py gives the usual plans among the inputs.
clinic::Plan givenPlan(const std::string& name);
// Makes one of those, with a plugin that saves one field and does nothing else.
clinic::Plan standInPlan(const char* plugin, const char* field, float value, const nvinfer1::Dims& largest);
// As clinic::buildPlan, for a plugin that will save `saved`. The plan is kept in the cache, and is used
// again while all that goes into it stays the same.
clinic::Plan keptPlan(const char* plugin, const clinic::Fields& fields, const nvinfer1::Dims& largest,
                      const clinic::Fields& saved);
// End the run now, when going on could only crash it.
[[noreturn]] void finish();

// deaths.cpp: follows the deletion of runtimes, engines and contexts. If one is about to go before
// something that it made, that is reported as "too early", and the run ends.
void followDeaths(const clinic::Plan& sample);
void follow(nvinfer1::IExecutionContext& context);
// While `work` runs, createExecutionContext returns null, as on a full GPU. Returns how often it did.
int refusingContexts(const nvinfer1::ICudaEngine& sample, const std::function<void()>& work);
int survivors();  // the followed contexts and engines that have not been deleted

}  // namespace trial
