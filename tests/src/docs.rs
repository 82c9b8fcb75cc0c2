//! Every page of the manual, compiled as doctests.
