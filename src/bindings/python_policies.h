#pragma once

namespace kilnsim {

// Lets ftl.cleaning and nvm.policy name a Python class. A C program, which has no interpreter, never calls
// it.
void allow_python_policies();

}  // namespace kilnsim
