//! Runs the validator, and makes the few checks that `swarm!` leaves to the compiler.

use std::any::TypeId;
use std::collections::HashSet;

use super::error::excerpt_of;
use super::flow::{ExpressionCode, FlowSource, ResolvedFlow};
use super::types::TypedGraph;
use super::{BuildError, BuildErrorKind, MAX_FLOW_STEPS};
use crate::__private::forgery::{self, Role};
use crate::__private::{TypeInfo, WrittenType};
use crate::graph::validate::{Fit, Location, Prechecks, Report, scratch_len, validate};
use crate::graph::{Callee, Flow, Graph, MAX_FLOW_DEPTH};
use crate::{CallKey, History, ToolProgress};

/// The validator's first finding, as an error of this kind.
pub(super) fn first_finding(
    graph: &Graph,
    fits: &[&[Fit]],
    kind: BuildErrorKind,
) -> Option<(BuildError, Location)> {
    let (mut report, mut scratch) = (Report::EMPTY, vec![0; scratch_len(graph)]);
    validate(graph, Prechecks { all_routes: true, fits }, &mut scratch, &mut report);
    let finding = report.findings().first()?;
    Some((error(kind, finding.message()), finding.location))
}

/// A finding is its problem, and then a line of help.
fn error(kind: BuildErrorKind, finding: &str) -> BuildError {
    match finding.split_once("\nhelp: ") {
        Some((message, help)) => BuildError::new(kind, message.replace('\n', ": ")).with_help(help),
        None => BuildError::new(kind, finding),
    }
}

pub(super) fn graph(
    typed: &TypedGraph<'_>,
    flows: &[FlowSource],
    resolved: &[ResolvedFlow],
) -> Result<(), BuildError> {
    let graph = typed.graph;
    let judge = |fits: &[&[Fit]], kind| {
        let Some((error, location)) = first_finding(graph, fits, kind) else { return Ok(()) };
        Err(match location {
            Location::Step(flow, step) => {
                flows[flow].locate(error, resolved[flow].spans.get(step).cloned())
            }
            Location::Flow(flow) | Location::Repeat(flow) => flows[flow].locate(error, None),
            Location::Swarm => error.with_help("name an agent with `start`, or set a `flow`"),
            _ => error,
        })
    };

    let mut sizes = vec![None; graph.flows.len()];
    for (index, flow) in flows.iter().enumerate() {
        if size(&graph.flows, index, 0, &mut sizes) > MAX_FLOW_STEPS {
            let message =
                format!("this flow has more than {MAX_FLOW_STEPS} steps, with those of its flows");
            return Err(flow.locate(BuildError::new(BuildErrorKind::Limit, message), None));
        }
    }
    // Types can be followed through nested flows only once those are known to end.
    judge(&[], BuildErrorKind::Wiring)?;
    let own = resolved.iter().enumerate();
    let fits: Vec<_> = own.map(|(index, flow)| typed.fits(index, &flow.expressions)).collect();
    judge(&fits.iter().map(Vec::as_slice).collect::<Vec<_>>(), BuildErrorKind::Type)
}

/// Checks that the closures of each `match` and field take the types that they will be given.
pub(super) fn expressions(
    typed: &TypedGraph<'_>,
    flows: &[FlowSource],
    resolved: &[ResolvedFlow],
    context: TypeInfo,
) -> Result<(), BuildError> {
    for ((source, resolved), flow) in flows.iter().zip(resolved).zip(typed.graph.flows.iter()) {
        let refuse = |message, help| {
            Err(source.locate(BuildError::new(BuildErrorKind::Type, message).with_help(help), None))
        };
        for code in &resolved.expressions {
            let ExpressionCode::Match(tests) = code else { continue };
            if let Some(test) = tests.iter().find(|test| test.context.id != context.id) {
                let (label, taken) = (excerpt_of(&test.condition.label), test.context.name);
                let message = format!(
                    "the arm `{label}` takes a `{taken}`, but the context is a `{}`",
                    context.name
                );
                return refuse(message, "give its closure the swarm's own context type");
            }
        }
        for (step, field) in flow.steps.iter().flat_map(|it| it.fields.iter().map(move |f| (it, f)))
        {
            if let ExpressionCode::Field(spec) = &resolved.expressions[field.path.id]
                && !typed.gives(flow, step.inputs[field.input], spec.output.id)
            {
                let input = typed.graph.input_text(flow, step, field.input);
                let message = format!(
                    "`{}` is read from a `{}`, which that step does not give",
                    excerpt_of(input.as_str()),
                    spec.output.name
                );
                return refuse(message, "give its closure the type of the step's output");
            }
        }
    }
    Ok(())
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

/// What is saved must read back the same.
pub(super) fn skipped_fields(typed: &TypedGraph<'_>) -> Result<(), BuildError> {
    let contexts = typed.items().map(|(facts, _)| facts.skipped_in_context);
    let steps = typed.step_tools().map(|(facts, _)| facts.skipped_as_step);
    let found = contexts.chain(steps).flatten().next();
    found.map_or(Ok(()), |finding| Err(error(BuildErrorKind::Type, finding)))
}

/// A dependency, after the name of the agent, tool or swarm that takes it.
pub(super) type NeededDependency = (&'static str, TypeInfo);

/// The dependencies that are not provided, of the graph's items and among those that are `inherited`.
pub(super) fn unmet_needs(
    typed: &TypedGraph<'_>,
    inherited: impl Iterator<Item = NeededDependency>,
    provided: &[TypeInfo],
) -> Result<Vec<NeededDependency>, BuildError> {
    let built_in = [TypeId::of::<History>(), TypeId::of::<CallKey>(), TypeId::of::<ToolProgress>()];
    let mut available = HashSet::from(built_in);
    if let Some(doubled) = provided.iter().find(|it| !available.insert(it.id)) {
        let message = format!("there are two dependencies of the type `{}`", doubled.name);
        let error = BuildError::new(BuildErrorKind::Duplicate, message);
        return Err(error.with_help("they are found by type, so wrap one in a struct of its own"));
    }
    let own = (typed.items())
        .flat_map(|(facts, types)| types.dependencies.iter().map(|needed| (facts.name, *needed)));
    Ok(own.chain(inherited).filter(|(_, needed)| !available.contains(&needed.id)).collect())
}

pub(super) fn missing((item, needed): NeededDependency) -> BuildError {
    let message = format!("`{item}` needs a `{}`, and none was provided", needed.name);
    BuildError::new(BuildErrorKind::MissingDependency, message)
        .with_help("pass one to the builder's `provide`")
}

/// Refuses a parameter through which the model could supply the context or a dependency.
pub(super) fn forgery(
    typed: &TypedGraph<'_>,
    context: TypeInfo,
    parts: impl Iterator<Item = TypeInfo>,
    provided: &[TypeInfo],
) -> Result<(), BuildError> {
    let unwritten = |info: &TypeInfo| WrittenType::new(info.name, 0).with_full_name(info.name);
    let mut trusted = vec![(context.id, unwritten(&context), Role::Context)];
    trusted.extend(provided.iter().map(|info| (info.id, unwritten(info), Role::Dependency)));
    trusted.extend(parts.map(|info| (info.id, unwritten(&info), Role::Part)));
    // An item that takes one of these types knows more: whether it is `#[data]`, and its spelling.
    for (facts, types) in typed.items() {
        let parts = types.context.iter().zip(&facts.context).map(|it| (it, Role::Part));
        let dependencies = types.dependencies.iter().zip(facts.dependencies);
        for ((info, written), role) in parts.chain(dependencies.map(|it| (it, Role::Dependency))) {
            let written = written.with_full_name(info.name);
            match trusted.iter_mut().find(|(id, ..)| *id == info.id) {
                Some((_, known, _)) => *known = written,
                None => trusted.push((info.id, written, role)),
            }
        }
    }
    for (facts, types) in typed.items() {
        for ((name, written), info) in facts.inputs.iter().zip(&types.inputs) {
            let input = written.with_full_name(info.name);
            for (_, trusted, role) in &trusted {
                if let Some(problem) = forgery::problem(facts.name, name, &input, trusted, *role) {
                    return Err(error(BuildErrorKind::Wiring, problem.as_str()));
                }
            }
        }
    }
    Ok(())
}
