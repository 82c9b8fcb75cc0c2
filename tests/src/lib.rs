//! Servers and helpers shared by the behaviour tests.
