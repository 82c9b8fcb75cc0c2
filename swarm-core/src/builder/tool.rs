//! A tool as a value.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::closed::is_closed;
use super::types::ItemTypes;
use super::{BuildError, BuildErrorKind};
use crate::__private::{AsTool, Expose, Joins, NO_TOOL, ToolItem, WithContext};
use crate::graph::{Parameter, Tool};
use crate::tools::{Body, Context, ContextUse, Parameters, ToolCode, ToolError, ToolOutput};

/// A tool for a swarm with the context `C`: a `#[tool]` function, or a closure with a schema.
#[derive(Clone)]
pub struct AnyTool<C = ()> {
    pub(super) tool: Tool,
    pub(super) code: ToolCode,
    pub(super) types: ItemTypes,
    pub(super) expose: Expose,
    context: PhantomData<fn(&C)>,
}

impl<C: Context> AnyTool<C> {
    /// The `#[tool]` function `T`.
    pub fn of<T: ToolItem + Joins<WithContext<C>, AsTool>>() -> Self {
        let (code, types) = T::build();
        let types = ItemTypes::of(T::FACTS, &types);
        Self { tool: T::TOOL, code, types, expose: T::expose, context: PhantomData }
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
        Self::returning(name, description, schema, body)
    }

    /// Like [`new`](Self::new), for a result of any type, such as one that holds a
    /// [`File`](crate::File).
    pub fn returning<T: serde::Serialize, Outcome>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        body: impl Fn(Value) -> Outcome + Send + Sync + 'static,
    ) -> Self
    where
        Outcome: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        let body = Body::Async(Arc::new(move |call| {
            let outcome = body(Value::Object(call.arguments.0.clone()));
            Box::pin(async { ToolOutput::serialize(&outcome.await?) })
        }));
        Self::with_body(name.into(), description.into(), schema, body)
    }

    /// A tool that somebody else performs. Each call waits for a [`Decision::answer`] that fits
    /// `answer`, a JSON Schema.
    ///
    /// [`Decision::answer`]: crate::Decision::answer
    pub fn external(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        answer: Value,
    ) -> Self {
        let body = Body::External(Parameters::answer_from_schema(answer));
        Self::with_body(name.into(), description.into(), schema, body)
    }

    fn with_body(name: String, description: String, schema: Value, body: Body) -> Self {
        let parameters = Parameters::from_schema(schema);
        let tool = Tool {
            name: name.into(),
            description: description.into(),
            external: matches!(body, Body::External(_)),
            parameters: parameters
                .names()
                .map(|name| describe(parameters.schema(), name))
                .collect(),
            output: "JSON".into(),
            origin: Some("`AnyTool::new`".into()),
            ..NO_TOOL
        };
        Self {
            types: ItemTypes::untyped(tool.parameters.len()),
            tool,
            code: ToolCode {
                body,
                parameters,
                timeout: None,
                requires: None,
                approval: None,
                awaited_approval: None,
                check: None,
                context: ContextUse::None,
            },
            expose: |_| {},
            context: PhantomData,
        }
    }

    /// Adds a check of each call's arguments and the context. It is judged before anybody is asked
    /// about the call, and again just before the tool runs. Its error is the call's result.
    #[must_use]
    pub fn check<Outcome>(
        mut self,
        check: impl Fn(&Map<String, Value>, &C) -> Outcome + Send + Sync + 'static,
    ) -> Self
    where
        Outcome: Future<Output = Result<(), ToolError>> + Send + 'static,
    {
        let both = Arc::new((self.code.check.take(), check));
        // Its error can quote the context to a model.
        self.tool.channels.context |= size_of::<C>() > 0;
        self.tool.channels.error = true;
        self.code.check = Some(Arc::new(move |scope, arguments| {
            let both = Arc::clone(&both);
            Box::pin(async move {
                if let Some(earlier) = &both.0 {
                    earlier(scope, arguments).await?;
                }
                both.1(&arguments.0, scope.context()).await
            })
        }));
        self
    }

    /// As [`approval_if`](Self::approval_if), for a condition that awaits or reads the context.
    /// Its error fails the turn, and nothing runs.
    #[must_use]
    pub fn approval_if_async<Outcome>(
        mut self,
        condition: impl Fn(&Map<String, Value>, &C) -> Outcome + Send + Sync + 'static,
    ) -> Self
    where
        Outcome: Future<Output = Result<bool, ToolError>> + Send + 'static,
    {
        let both = Arc::new((self.code.awaited_approval.take(), condition));
        self.tool.approval = true;
        self.code.awaited_approval = Some(Arc::new(move |scope, arguments| {
            let both = Arc::clone(&both);
            Box::pin(async move {
                match &both.0 {
                    Some(earlier) if earlier(scope, arguments).await? => Ok(true),
                    _ => both.1(&arguments.0, scope.context()).await,
                }
            })
        }));
        self
    }

    /// The name that agents, flows and models know it by.
    pub fn name(&self) -> &str {
        &self.tool.name
    }
}

impl<C> AnyTool<C> {
    /// Gives it another name.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.tool.name = name.into().into();
        self
    }

    /// Adds a name under which older conversations know it.
    #[must_use]
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.tool.aliases.to_mut().push(alias.into().into());
        self
    }

    /// Declares that it changes nothing anywhere, so that a call may be repeated or forgotten.
    /// This has no effect on a tool that takes `&mut ctx`.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.tool.read_only = !self.tool.writes;
        self
    }

    /// Declares that its results were written by strangers.
    #[must_use]
    pub fn untrusted(mut self) -> Self {
        self.tool.untrusted = true;
        self
    }

    /// Declares that a stranger must not be able to steer it.
    #[must_use]
    pub fn sensitive(mut self) -> Self {
        self.tool.sensitive = true;
        self
    }

    /// Says where a tool made by [`new`](Self::new) comes from, for errors: "the plugin `maps`".
    #[must_use]
    pub fn origin(mut self, origin: impl Into<String>) -> Self {
        self.tool.origin = self.tool.origin.map(|_| origin.into().into());
        self
    }

    /// Sets how long a call may run, in place of the swarm's `tool_timeout`.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.code.timeout = Some(timeout);
        self
    }

    /// Makes every call wait for approval.
    #[must_use]
    pub fn approval(mut self) -> Self {
        self.tool.approval_always = true;
        self.approval_if(|_| true)
    }

    /// Makes a call wait for approval if this holds of its arguments, or if it would have before.
    #[must_use]
    pub fn approval_if(
        mut self,
        condition: impl Fn(&Map<String, Value>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.code.approval.take();
        self.tool.approval = true;
        self.code.approval = Some(Arc::new(move |scope, arguments| {
            let waits = earlier.as_ref().map_or(Ok(false), |earlier| earlier(scope, arguments))?;
            Ok(waits || condition(&arguments.0))
        }));
        self
    }

    /// Lets the conversation go on while a call waits for its approval or its answer.
    #[must_use]
    pub fn deferred(mut self) -> Self {
        self.tool.deferred = true;
        self
    }

    /// Refuses the combinations that `#[tool]` refuses at compile time.
    pub(super) fn check_options(&self) -> Result<(), BuildError> {
        let Tool { name, approval, deferred, external, steers, .. } = &self.tool;
        let (problem, help) = if *external && *approval {
            ("is external, so its calls wait already", "remove the approval")
        } else if *deferred && !approval && !external {
            ("is deferred, but its calls never wait", "give it an approval, or do not defer it")
        } else if *deferred && *steers {
            ("is deferred, so it cannot return a `Goto`", "return a value, or do not defer it")
        } else {
            return Ok(());
        };
        Err(BuildError::new(BuildErrorKind::Wiring, format!("`{name}` {problem}")).with_help(help))
    }

    /// Lets adjacent calls overlap. One that takes `&mut ctx` still runs alone.
    #[must_use]
    pub fn concurrent(mut self) -> Self {
        self.tool.concurrent = !self.tool.writes;
        self
    }
}

impl<C> std::fmt::Debug for AnyTool<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyTool").field(&self.tool.name).finish()
    }
}

fn describe(schema: &Value, name: &str) -> Parameter {
    let type_name = schema["properties"][name]["type"].as_str().unwrap_or("JSON");
    Parameter {
        flattened: false,
        name: name.to_owned().into(),
        type_name: type_name.to_owned().into(),
        required: schema["required"].as_array().is_some_and(|all| all.contains(&name.into())),
        closed: is_closed(&schema["properties"][name]),
    }
}
