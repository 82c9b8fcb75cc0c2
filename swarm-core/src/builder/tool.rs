//! A tool as a value.

use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::Value;

use super::types::Signature;
use crate::__private::{AsTool, Expose, Joins, ToolItem, WithContext};
use crate::graph::{Parameter, Tool};
use crate::tools::{Body, Context, Parameters, ToolCode, ToolError, ToolOutput};

/// A tool for a swarm with the context `C`: a `#[tool]` function, or a closure with a schema.
#[derive(Clone)]
pub struct AnyTool<C = ()> {
    pub(super) tool: Tool,
    pub(super) code: ToolCode,
    pub(super) signature: Signature,
    pub(super) expose: Expose,
    context: PhantomData<fn(&C)>,
}

impl<C: Context> AnyTool<C> {
    /// The `#[tool]` function `T`.
    pub fn of<T: ToolItem + Joins<WithContext<C>, AsTool>>() -> Self {
        let (code, types) = T::build();
        let signature = Signature::of(T::FACTS, &types);
        Self { tool: T::TOOL, code, signature, expose: T::expose, context: PhantomData }
    }

    /// A tool that is known only at run time. `body` gets an object that fits `schema`, a JSON
    /// Schema. In a flow, its inputs and its output are checked when they are passed.
    pub fn new<Outcome>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        body: impl Fn(Value) -> Outcome + Send + Sync + 'static,
    ) -> Self
    where
        Outcome: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        let parameters = Parameters::from_schema(schema);
        let schema = parameters.schema();
        let describe = |name: &str| Parameter {
            name: name.to_owned().into(),
            type_name: schema["properties"][name]["type"]
                .as_str()
                .unwrap_or("JSON")
                .to_owned()
                .into(),
            required: schema["required"].as_array().is_some_and(|all| all.contains(&name.into())),
        };
        let tool = Tool {
            name: name.into().into(),
            description: description.into().into(),
            parameters: parameters.names().map(describe).collect(),
            output: "JSON".into(),
            origin: Some("`AnyTool::new`".into()),
            ..crate::__private::NO_TOOL
        };
        let body = Body::Async(Arc::new(move |call| {
            let outcome = body(Value::Object(call.arguments.0.clone()));
            Box::pin(async { Ok(ToolOutput { value: outcome.await?, jump: None }) })
        }));
        Self {
            signature: Signature::untyped(tool.parameters.len()),
            tool,
            code: ToolCode { body, parameters, timeout: None, requires: None, approval: None },
            expose: |_| {},
            context: PhantomData,
        }
    }

    /// The name that agents, flows and models know it by.
    pub fn name(&self) -> &str {
        &self.tool.name
    }
}

impl<C> std::fmt::Debug for AnyTool<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyTool").field(&self.tool.name).finish()
    }
}
