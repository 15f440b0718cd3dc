// The adapter as a plug-in. It is one unit with its generated bindings, so that gem5's headers are read once.

#include "kilnsim_ssd.cc"
#include "param_KilnsimSsd.cc"

// The one symbol that the bindings need and gem5 does not export: pybind11's types in it make it hidden.
gem5::EmbeddedPyBind::EmbeddedPyBind(const char* object, void (*bind)(pybind11::module_&), const char* parent)
    : initFunc(bind), name(object), base(parent) {
    init();
}
