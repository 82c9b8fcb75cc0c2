//! The model that the examples run on.

use std::env;
use std::error::Error;

use swarm_core::Model;

/// The provider that `SWARM_MODEL` names, if it is set. Otherwise it is the embedded model, or
/// another whose name or folder is in `SWARM_LOCAL_MODEL`.
pub async fn load() -> Result<Model, Box<dyn Error>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    if variable("SWARM_MODEL").is_some() {
        return Ok(Model::from_env()?);
    }
    let name = variable("SWARM_LOCAL_MODEL").unwrap_or("HuggingFaceTB/SmolLM3-3B".into());
    eprintln!("Loading {name}");
    Ok(swarm_local::model(name).await?)
}
