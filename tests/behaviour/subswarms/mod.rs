//! Swarms that are part of another.

mod building;
mod flows;
mod guarded_flows;
mod real_model;
mod routing;
mod seeing;
mod shop;
