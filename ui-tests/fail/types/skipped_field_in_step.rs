//! A skipped field that passes between steps

use swarm_core::prelude::*;

#[data]
#[derive(Clone)]
struct Login {
    user: String,
    #[serde(skip)]
    wrong_pins: u8,
}

/// Signs in.
#[tool]
fn sign_in(user: String) -> Login {
    Login { user, wrong_pins: 2 }
}

/// Checks.
#[tool]
fn audit(login: Login) -> bool {
    login.wrong_pins < 3
}

swarm! {
    Desk() {
        agents: [];
        flow enter = sign_in -> audit;
    }
}

fn main() {}
