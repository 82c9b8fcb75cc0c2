//! What tools, instructions and guards can read, found by type.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use super::{Contains, Context, SharedContext, ToolProgress};
use crate::history::History;

/// A swarm's dependencies, and the way from its context to each part that its items use.
#[derive(Clone, Default)]
pub struct Environment {
    dependencies: Vec<Arc<dyn Any + Send + Sync>>,
    lenses: Vec<Lens>,
    /// The way from the conversation's context to this swarm's, if it is part of another.
    route: Vec<Lens>,
    /// One for each entry of `swarms:`. Two of them may find parts of one type in different places.
    swarms: Vec<Environment>,
}

#[derive(Clone, Copy)]
struct Lens {
    part: TypeId,
    read: fn(&dyn Any) -> Option<&dyn Any>,
    write: fn(&mut dyn Any) -> Option<&mut dyn Any>,
}

impl Lens {
    /// Leads from any context to the `()` of a swarm that has none.
    const TO_NOTHING: Self = Self {
        part: TypeId::of::<()>(),
        read: |_| Some(&()),
        write: |_| Some(Box::leak(Box::new(()))),
    };
}

impl Environment {
    /// Adds a dependency.
    pub fn provide<T: Send + Sync + 'static>(&mut self, dependency: T) {
        let dependency = Arc::new(dependency) as Arc<dyn Any + Send + Sync>;
        self.for_each(&mut |environment| environment.dependencies.push(Arc::clone(&dependency)));
    }

    /// Adds the environment of the next subswarm. Its context is a `Part` that is exposed, or `()`.
    pub fn include<Part: 'static>(&mut self, mut inner: Self) {
        let lens = self.lens::<Part>().copied().unwrap_or(Lens::TO_NOTHING);
        inner.for_each(&mut |environment| {
            environment.route.insert(0, lens);
            environment.dependencies.extend_from_slice(&self.dependencies);
        });
        self.swarms.push(inner);
    }

    /// Changes this environment and that of each swarm inside it.
    fn for_each(&mut self, change: &mut dyn FnMut(&mut Self)) {
        change(self);
        self.swarms.iter_mut().for_each(|inner| inner.for_each(change));
    }

    /// Lets items reach the `Part` of a context `C`.
    pub fn expose<C: Context + Contains<Part>, Part: 'static>(&mut self) {
        if self.lens::<Part>().is_none() {
            self.lenses.push(Lens {
                part: TypeId::of::<Part>(),
                read: |context| Some(context.downcast_ref::<C>()?.part()),
                write: |context| Some(context.downcast_mut::<C>()?.part_mut()),
            });
        }
    }

    fn lens<Part: 'static>(&self) -> Option<&Lens> {
        self.lenses.iter().find(|lens| lens.part == TypeId::of::<Part>())
    }
}

/// One moment of a conversation, as user code sees it.
///
/// The look-ups cannot fail, because a swarm is checked for all that its items need.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) context: &'a SharedContext,
    pub(crate) history: &'a History,
    pub(crate) key: Option<&'a CallKey>,
    pub(crate) progress: &'a ToolProgress,
}

impl<'a> Scope<'a> {
    /// The scope outside a tool's body.
    pub(crate) fn new(
        environment: &'a Environment,
        context: &'a SharedContext,
        history: &'a History,
    ) -> Self {
        Self { environment, context, history, key: None, progress: ToolProgress::SILENT }
    }

    /// The same moment, as the entry of `swarms:` at this position sees it.
    pub(super) fn within(self, position: usize) -> Self {
        Self { environment: &self.environment.swarms[position], ..self }
    }

    /// The context, or a part of it.
    pub fn context<Part: 'static>(self) -> &'a Part {
        let mut route = self.environment.route.iter();
        let whole = checked(route.try_fold(self.context.as_any(), |it, lens| (lens.read)(it)));
        let part = || (self.environment.lens::<Part>()?.read)(whole)?.downcast_ref();
        checked(whole.downcast_ref().or_else(part))
    }

    /// The same part of a tool's draft, which is copied on this first write.
    pub fn context_mut<Part: 'static>(self, draft: &'a mut SharedContext) -> &'a mut Part {
        let mut route = self.environment.route.iter();
        let whole = checked(route.try_fold(draft.as_any_mut(), |it, lens| (lens.write)(it)));
        let part = match self.environment.lens::<Part>() {
            Some(lens) => (lens.write)(whole),
            None => Some(whole),
        };
        checked(part.and_then(|part| part.downcast_mut()))
    }

    /// A dependency. The `History` always is one, and in a tool's body so are the `CallKey` and
    /// the `ToolProgress`.
    pub fn dependency<T: 'static>(self) -> &'a T {
        checked(self.find_dependency())
    }

    pub(crate) fn find_dependency<T: 'static>(self) -> Option<&'a T> {
        let key = self.key.map(|key| key as &dyn Any);
        let built_in = [Some(self.history as &dyn Any), key, Some(self.progress as &dyn Any)];
        let provided = self.environment.dependencies.iter().map(|value| &**value as &dyn Any);
        built_in.into_iter().flatten().chain(provided).find_map(|value| value.downcast_ref())
    }
}

fn checked<T>(found: Option<T>) -> T {
    found.unwrap_or_else(|| unreachable!("the swarm was checked to supply `{}`", type_name::<T>()))
}

/// An idempotency key: unique to one call, and the same on each attempt at it.
///
/// A tool that takes `&CallKey` declares itself safe to repeat. If it is interrupted it runs
/// again with the same key, where any other tool is closed as "outcome unknown".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallKey(String);

impl CallKey {
    /// A key of your choice, for calling a tool directly in a test.
    pub fn new(key: impl Into<String>) -> Self {
        Self(key.into())
    }

    /// The key as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for CallKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
