//! A flow for callers that speak JSON, such as the clients of a server.

use serde_json::{Map, Value};

use super::BuildError;
use crate::tools::Parameters;
use crate::{Declaration, Error, ErrorKind, Flow, Swarm, graph};

/// A flow of the swarm `S` that takes its inputs by name, as it does from a model.
pub struct JsonFlow<S> {
    flow: Flow<S, (), Value>,
    declaration: graph::Flow,
    parameters: Parameters,
}

impl<S: Declaration, D> Swarm<S, D> {
    /// The flow with this name, to run on a JSON object.
    pub fn json_flow(&self, name: &str) -> Result<JsonFlow<S>, BuildError> {
        let flow = self.find_flow(name)?;
        let declaration = self.graph().flows[flow.index].clone();
        Ok(JsonFlow {
            parameters: self.program().flows[flow.index].parameters.clone(),
            flow,
            declaration,
        })
    }
}

impl<S> JsonFlow<S> {
    /// The flow as the swarm's graph has it.
    pub fn declaration(&self) -> &graph::Flow {
        &self.declaration
    }

    /// The JSON Schema of its first step's parameters.
    pub fn schema(&self) -> &Value {
        self.parameters.schema()
    }

    /// The flow with these inputs, ready to run. They are converted and checked as a model's are.
    pub fn with(&self, arguments: Map<String, Value>) -> Result<Flow<S, (), Value>, Error> {
        let invalid = |error| ErrorKind::Input(format!("Invalid arguments: {error}"));
        let mut arguments = self.parameters.decode(arguments).map_err(invalid)?.0;
        let mut flow = self.flow.clone();
        let inputs = self.parameters.take_positional(&mut arguments).map(Option::unwrap_or_default);
        flow.inputs = inputs.map(Ok).collect();
        Ok(flow)
    }
}

crate::impl_debug!(JsonFlow<S>, |it| { schema: it.schema() });
