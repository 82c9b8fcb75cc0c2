//! Runs the validator, and makes the few checks that `swarm!` leaves to the compiler.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use super::notation::Parsed;
use super::types::Typed;
use super::{BuildError, BuildErrorKind, MAX_FLOW_STEPS, names};
use crate::__private::TypeInfo;
use crate::graph::validate::{Evidence, Fit, Place, Report, scratch_len, validate};
use crate::graph::{Callee, Flow, MAX_FLOW_DEPTH};
use crate::{CallKey, History};

/// Each name comes with what it names, such as "an agent".
pub(super) fn names<'n>(
    plural: &str,
    names: impl Iterator<Item = (&'n str, &'n str)>,
) -> Result<(), BuildError> {
    let mut seen = HashSet::new();
    for (what, name) in names {
        names::check(what, name)?;
        if !seen.insert(names::tidy(name)) {
            let message = format!("two {plural} are called `{name}`");
            let error = BuildError::new(BuildErrorKind::Duplicate, message);
            return Err(error.with_help("remove one, or give it another name"));
        }
    }
    Ok(())
}

/// `texts` holds each flow's name and string.
pub(super) fn graph(
    typed: &Typed<'_>,
    texts: &[(String, String)],
    parsed: &[Parsed],
) -> Result<(), BuildError> {
    let graph = typed.graph;
    let in_flow = |error: BuildError, flow: usize| error.in_flow(&texts[flow].0, &texts[flow].1);
    let first_finding = |kind, fits: &[&[Fit]]| {
        let (mut report, mut scratch) = (Report::EMPTY, vec![0; scratch_len(graph)]);
        validate(graph, Evidence { all_routes: true, fits }, &mut scratch, &mut report);
        let Some(finding) = report.findings().first() else { return Ok(()) };
        let error = match finding.message().split_once("\nhelp: ") {
            Some((message, help)) => BuildError::new(kind, message).with_help(help),
            None => BuildError::new(kind, finding.message()),
        };
        Err(match finding.place {
            Place::Step(flow, step) => in_flow(error.at(parsed[flow].spans[step].clone()), flow),
            Place::Flow(flow) | Place::Repeat(flow) => in_flow(error, flow),
            Place::Swarm => error.with_help("name an agent with `start`, or set a `flow`"),
            _ => error,
        })
    };

    let mut sizes = vec![None; graph.flows.len()];
    for flow in 0..graph.flows.len() {
        if size(&graph.flows, flow, 0, &mut sizes) > MAX_FLOW_STEPS {
            let message =
                format!("this flow has more than {MAX_FLOW_STEPS} steps, with those of its flows");
            return Err(in_flow(BuildError::new(BuildErrorKind::Limit, message), flow));
        }
    }
    // Types can be followed through nested flows only once those are known to end.
    first_finding(BuildErrorKind::Wiring, &[])?;
    let fits: Vec<_> = (0..graph.flows.len()).map(|flow| typed.fits(flow)).collect();
    first_finding(BuildErrorKind::Type, &fits.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// A flow's steps, with those of its flows. Cycles and deep nesting are left to the validator.
fn size(flows: &[Flow], index: usize, depth: usize, known: &mut [Option<usize>]) -> usize {
    if known[index].is_none() && depth <= MAX_FLOW_DEPTH {
        known[index] = Some(0);
        let steps = flows[index].steps.iter().map(|step| match step.callee {
            Callee::Flow(inner) => size(flows, inner, depth + 1, known),
            _ => 1,
        });
        known[index] = Some(steps.fold(0, usize::saturating_add));
    }
    known[index].unwrap_or(0)
}

pub(super) fn dependencies(typed: &Typed<'_>, provided: &[TypeInfo]) -> Result<(), BuildError> {
    let mut available = HashSet::from([TypeId::of::<History>(), TypeId::of::<CallKey>()]);
    if let Some(doubled) = provided.iter().find(|it| !available.insert(it.id)) {
        let message = format!("there are two dependencies of the type `{}`", doubled.name);
        let error = BuildError::new(BuildErrorKind::Duplicate, message);
        return Err(error.with_help("they are found by type, so wrap one in a struct of its own"));
    }
    for (facts, types) in typed.items() {
        if let Some(missing) = types.dependencies.iter().find(|it| !available.contains(&it.id)) {
            let message =
                format!("`{}` needs a `{}`, and none was provided", facts.name, missing.name);
            let error = BuildError::new(BuildErrorKind::MissingDependency, message);
            return Err(error.with_help("pass one to the builder's `provide`"));
        }
    }
    Ok(())
}

/// Nothing that the application vouches for may also be something that the model supplies.
pub(super) fn forgery(
    typed: &Typed<'_>,
    context: TypeInfo,
    provided: &[TypeInfo],
) -> Result<(), BuildError> {
    // Each type's name, and its identity if an item knows it as `#[data]`.
    let mut trusted: BTreeMap<_, _> =
        provided.iter().chain([&context]).map(|it| (it.name, 0)).collect();
    for (facts, types) in typed.items() {
        let written = facts.context.iter().chain(facts.dependencies);
        let pairs = types.context.iter().chain(&types.dependencies).zip(written);
        trusted.extend(pairs.map(|(info, written)| (info.name, written.identity.own)));
    }
    trusted.retain(|name, _| {
        let common = ["alloc", "core", "std", "serde_json", "url", "uuid"];
        name.split_once("::").is_some_and(|(origin, _)| !common.contains(&origin))
    });

    for (facts, types) in typed.items() {
        for ((parameter, written), info) in facts.inputs.iter().zip(&types.inputs) {
            let is_held = |(name, id): &(&&str, &u64)| {
                let mut paths = info.name.split(|c| "<>()[],; ".contains(c)).chain([info.name]);
                paths.any(|path| path == **name)
                    || **id != 0 && written.identity.fields.contains(id)
            };
            if let Some((name, _)) = trusted.iter().find(is_held) {
                let message = format!(
                    "`{}` takes `{parameter}: {}` from the model, which could then forge `{name}`",
                    facts.name, written.text
                );
                let help =
                    "to read the real one, take it by reference, as `ctx` if it is the context";
                return Err(BuildError::new(BuildErrorKind::Wiring, message).with_help(help));
            }
        }
    }
    Ok(())
}
