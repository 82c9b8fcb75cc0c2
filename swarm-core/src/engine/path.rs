//! Where something happened: an agent, or a step inside flows.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::graph::Text;

/// The way down to an agent or a step, such as `orders/status/locate` or `research/answer[2]`.
///
/// Paths within one run of a flow sort in declared order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepPath(Arc<[Segment]>);

/// One level of a [`StepPath`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Segment {
    /// The round, counted from 1, if the step's flow repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<usize>,
    /// The step's place in its flow, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    /// The item, counted from 0, if this is one run of an `each` step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// The name of the agent, flow or tool.
    pub name: Text,
}

impl Segment {
    pub(super) fn named(name: Text) -> Self {
        Self { round: None, index: None, item: None, name }
    }
}

impl StepPath {
    pub(crate) fn root(name: impl Into<Text>) -> Self {
        Self(Arc::new([Segment::named(name.into())]))
    }

    pub(super) fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The same path, with another last level.
    pub(super) fn with_last(&self, edit: impl FnOnce(&mut Segment)) -> Self {
        let mut segments = self.0.to_vec();
        if let Some(last) = segments.last_mut() {
            edit(last);
        }
        Self(segments.into())
    }

    /// The same path, with each name replaced for which `rename` gives another.
    pub(super) fn with_names<'n>(&self, rename: impl Fn(&str) -> Option<&'n str>) -> Self {
        let renamed = |segment: &Segment| match rename(&segment.name) {
            Some(name) => Segment { name: name.to_owned().into(), ..*segment },
            None => segment.clone(),
        };
        Self(self.0.iter().map(renamed).collect())
    }

    pub(super) fn is_in_flow(&self) -> bool {
        self.0.len() > 1
    }

    /// Whether it leads to a step of a flow, and not to an outermost flow or an agent in a chat.
    pub(super) fn is_step(&self) -> bool {
        self.0.last().is_some_and(|last| last.index.is_some())
    }

    /// The levels, outermost first.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The name at the end of the path.
    pub fn name(&self) -> &str {
        self.0.last().map_or("", |segment| &segment.name)
    }
}

impl fmt::Display for StepPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, segment) in self.0.iter().enumerate() {
            write!(f, "{}{}", if depth == 0 { "" } else { "/" }, segment.name)?;
            if let Some(round) = segment.round {
                write!(f, "#{round}")?;
            }
            if let Some(item) = segment.item {
                write!(f, "[{item}]")?;
            }
        }
        Ok(())
    }
}
