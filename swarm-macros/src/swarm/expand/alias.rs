//! The names of the type aliases in an expansion.
//!
//! Each of the user's paths and types stands once, in an alias, so that a typo gives one error.

use proc_macro2::Ident;
use quote::format_ident;

pub fn context() -> Ident {
    format_ident!("__SwarmContext")
}

pub fn dependency(position: usize) -> Ident {
    format_ident!("__SwarmDependency{position}")
}

pub fn agent(index: usize) -> Ident {
    format_ident!("__SwarmAgent{index}")
}

pub fn tool(index: usize) -> Ident {
    format_ident!("__SwarmTool{index}")
}

pub fn subswarm(position: usize) -> Ident {
    format_ident!("__SwarmIncluded{position}")
}

pub fn flow_inputs(flow: usize) -> Ident {
    format_ident!("__SwarmInputs{flow}")
}

pub fn flow_result(flow: usize) -> Ident {
    format_ident!("__SwarmResult{flow}")
}

pub fn step_inputs(flow: usize, step: usize) -> Ident {
    format_ident!("__SwarmInputs{flow}x{step}")
}

pub fn step_output(flow: usize, step: usize) -> Ident {
    format_ident!("__SwarmOutput{flow}x{step}")
}

/// The constant `FieldFacts` of a step's input.
pub fn field(flow: usize, step: usize, input: usize) -> Ident {
    format_ident!("__SWARM_FIELD_{flow}_{step}_{input}")
}
