//! Swarms that are part of another.

mod building;
mod flows;
mod real_model;
mod routing;
mod seeing;
mod shop;
