//! A skipped field in a payload

use swarm_core::prelude::*;

#[data]
#[derive(Clone)]
struct Login {
    user: String,
    #[serde(skip)]
    wrong_pins: u8,
}

/// Helps customers.
#[agent]
fn clerk(login: Login) -> String {
    format!("Help {}, who had {} wrong PINs.", login.user, login.wrong_pins)
}

fn main() {}
