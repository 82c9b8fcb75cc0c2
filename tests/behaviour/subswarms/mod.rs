//! Swarms that are part of another.

mod building;
mod flows;
mod routing;
mod shop;
