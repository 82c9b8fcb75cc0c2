//! What is decided at run time from data: arguments, flow strings, built swarms and diagrams.

mod argument_types;
mod arguments;
mod branch_specs;
mod building;
mod diagrams;
mod flow_specs;
mod foreign_schemas;
mod notation;
mod schema_suite;
mod schemas;
mod skipped_fields;
mod step_types;
mod support;
mod validator;
