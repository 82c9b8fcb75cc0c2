//! Checks that each step's inputs match its parameters in number and type.

use super::read::{ends_with, flow, list, member, same, step_tool, text};
use super::{ConstString, Location, Report};
use crate::graph::{
    Branch, Callee, Flow, Graph, NOTE_PARAMETER, Parameter, ResultSteps, Step, Target, Try,
};

/// Whether a step's inputs have the types of its parameters. The number of inputs is checked
/// separately and first, so a surplus input may be reported as either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// Every input has its parameter's type.
    Good,
    /// The step runs under `each`, and its first input is not a `Vec`.
    NotAList,
    /// The input at this position has another type. In a first stage the inputs are the flow's own.
    Mismatch(usize),
    /// The step runs in place of another, and gives another type.
    OtherOutput,
}

impl Fit {
    /// `is_list` is false if `each` was given no list, and `inputs` says whether each input has the
    /// right type.
    pub const fn of(is_list: bool, inputs: &[bool]) -> Self {
        if !is_list {
            return Self::NotAList;
        }
        each!(position, fits in inputs => {
            if !*fits {
                return Self::Mismatch(position);
            }
        });
        Self::Good
    }

    /// `same_output` says whether the step gives the same type as its first alternative.
    pub const fn and_output(self, same_output: bool) -> Self {
        if same_output { self } else { Self::OtherOutput }
    }
}

pub(super) const fn check(graph: &Graph, fits: &[&[Fit]], report: &mut Report) {
    each!(index, fits in fits => {
        let flow = flow(graph, index);
        // The alternatives of one output share its mistake, and so do the steps that take it.
        let mut has_other_output = false;
        each!(position, fit in *fits => {
            let step = &list(&flow.steps)[position];
            let problem = if has_other_output {
                None
            } else if matches!(fit, Fit::OtherOutput) {
                has_other_output = true;
                Some(output_problem(graph, flow, position))
            } else if step.stage == 0 {
                first_stage_problem(graph, index, step, *fit)
            } else {
                problem(graph, flow, step, *fit)
            };
            if let Some(problem) = problem {
                report.push(Location::Step(index, position), problem);
            }
        });
    });
    check_notes(graph, report);
}

const fn check_notes(graph: &Graph, report: &mut Report) {
    each!(index, member in list(&graph.members) => {
        each!(position, handoff in list(&member.handoffs) => {
            let Target::Flow(flow, _) = handoff.to else { continue };
            each!(_, parameter in graph.parameters(Callee::Flow(flow)) => {
                if same(text(&parameter.name), NOTE_PARAMETER) {
                    report.add_once(
                        Location::Handoff(index, position),
                        "the first step of `{}` has a parameter called `note`, and a nested chat has a `note` already\n\
                         help: rename the parameter",
                        &[graph.step_name(Callee::Flow(flow))],
                    );
                }
            });
        });
    });
}

const fn unfilled(parameters: &[Parameter], given: usize) -> Option<&Parameter> {
    each!(position, parameter in parameters => {
        if position >= given && parameter.required {
            return Some(parameter);
        }
    });
    None
}

const fn output_problem(graph: &Graph, flow: &Flow, position: usize) -> ConstString {
    let steps = list(&flow.steps);
    let (step, first) = (&steps[position], &steps[flow.alternatives(position).start]);
    let rule = match step.branch {
        Branch::Fallback => "both sides of an `or`",
        _ => "all arms of a `match`",
    };
    ConstString::new(
        "`{}` gives `{}`, but `{}` gives `{}`\n\
         help: {} must give the same type, so change one, or put it in a flow with a tool that converts it",
        &[
            graph.step_name(step.callee),
            output(graph, step).as_str(),
            graph.step_name(first.callee),
            output(graph, first).as_str(),
            rule,
        ],
    )
}

const fn first_stage_problem(
    graph: &Graph,
    flow: usize,
    step: &Step,
    fit: Fit,
) -> Option<ConstString> {
    let (given, taken) = (graph.parameters(Callee::Flow(flow)), graph.parameters(step.callee));
    if step.each || (matches!(fit, Fit::Good) && unfilled(taken, given.len()).is_none()) {
        return None;
    }
    Some(ConstString::new(
        "`{}` takes `({})`, but the steps of this first stage are all given `({})`\n\
         help: give them the same parameters, in the same order",
        &[graph.step_name(step.callee), signature(taken).as_str(), signature(given).as_str()],
    ))
}

const fn problem(graph: &Graph, flow: &Flow, step: &Step, fit: Fit) -> Option<ConstString> {
    let (steps, inputs) = (list(&flow.steps), list(&step.inputs));
    let (name, taken) = (graph.step_name(step.callee), graph.parameters(step.callee));
    if let (Fit::NotAList, [first, ..]) = (fit, inputs) {
        // The step before the `or` has the same list, and the finding.
        if matches!(step.branch, Branch::Fallback) {
            return None;
        }
        let (source, found) = (graph.input_text(flow, step, 0), output(graph, &steps[*first]));
        let template = match step.field(0) {
            Some(_) => {
                "`each {}` needs a list, but `{}` is not one\nhelp: name a field that is a `Vec`, or remove `each`"
            }
            None => {
                "`each {}` needs a list, but `{}` gives `{}`\nhelp: make that step give a `Vec`, or remove `each`"
            }
        };
        return Some(ConstString::new(template, &[name, source.as_str(), found.as_str()]));
    }
    if taken.is_empty() && (!step.named || inputs.len() <= step.each as usize) {
        return None;
    }
    if inputs.len() > taken.len() || unfilled(taken, inputs.len()).is_some() {
        let mut sources = ConstString::EMPTY;
        each!(position, _ in inputs => {
            let comma = if position == 0 { "" } else { ", " };
            sources.write("{}`{}`", &[comma, graph.input_text(flow, step, position).as_str()]);
        });
        let given = match inputs {
            [] => "nothing",
            [_] => "the output of ",
            _ => "the outputs of ",
        };
        return Some(ConstString::new(
            "`{}` takes `({})`, but is given {}{}\n\
             help: name one earlier step for each parameter, as in `{}(a, b)`, or change its parameters",
            &[name, signature(taken).as_str(), given, sources.as_str(), name],
        ));
    }
    let Fit::Mismatch(position) = fit else { return None };
    let (source, parameter) = (&steps[inputs[position]], &taken[position]);
    let (wanted, found) = (text(&parameter.type_name), output(graph, source));
    let each = if step.each && position == 0 { "each " } else { "" };
    let given = graph.input_text(flow, step, position);
    if step.field(position).is_some() {
        return Some(ConstString::new(
            "`{}{}` takes `{}: {}`, but `{}` is not a `{}`\nhelp: name a field of that type, or change the parameter",
            &[
                each,
                name,
                text(&parameter.name),
                wanted,
                given.as_str(),
                input_type(step, taken, position).as_str(),
            ],
        ));
    }
    let help = advice(graph, steps, step, position);
    Some(ConstString::new(
        "`{}{}` takes `{}: {}`, but `{}` gives `{}`\nhelp: {}",
        &[each, name, text(&parameter.name), wanted, given.as_str(), found.as_str(), help.as_str()],
    ))
}

/// The likeliest fix for the input at `position`, going by how the types are spelt.
const fn advice(graph: &Graph, steps: &[Step], step: &Step, position: usize) -> ConstString {
    let (inputs, taken) = (list(&step.inputs), graph.parameters(step.callee));
    let (name, source) = (graph.step_name(step.callee), &steps[inputs[position]]);
    let wanted = input_type(step, taken, position);
    each!(other, input in inputs => {
        let given = output(graph, &steps[*input]);
        if step.field(other).is_none()
            && same(given.as_str(), wanted.as_str())
            && !same(given.as_str(), input_type(step, taken, other).as_str())
        {
            return ConstString::new(
                "`{}` gives that type, so put the steps in the order of the parameters, or name them, as in `{}(a, b)`",
                &[graph.step_name(steps[*input].callee), name],
            );
        }
    });
    let items = ConstString::new("Vec<{}>", &[wanted.as_str()]);
    if position == 0 && !step.each && same(output(graph, source).as_str(), items.as_str()) {
        return ConstString::new("to run it once for each item, write `each {}`", &[name]);
    }
    if let Some(words) = missing_try(source, wanted.as_str()) {
        let source = graph.step_name(source.callee);
        return ConstString::new(
            "to pass a failure on as a `Result`, write `{} {}`",
            &[words, source],
        );
    }
    ConstString::of(match source.callee {
        _ if !matches!(source.tries, Try::Never) => {
            "`try` gives a `Result<T, swarm_core::StepError>`, so take that type, or remove `try`"
        }
        Callee::Agent(index) if member(graph, index).agent.output.is_none() && !source.each => {
            "an agent gives a `String` unless its `#[agent]` has an `output = …`"
        }
        _ => "change one of the types, or put a tool between them that converts it",
    })
}

/// The words before `source` that would make it give `wanted`, if that holds a `StepError`.
const fn missing_try(source: &Step, wanted: &str) -> Option<&'static str> {
    match (source.tries, source.each) {
        (Try::Never, true) if ends_with(wanted, "StepError>>") => Some("each try"),
        (Try::Never, true) if ends_with(wanted, "StepError>") => Some("try each"),
        (Try::Never, false) if ends_with(wanted, "StepError>") => Some("try"),
        _ => None,
    }
}

/// The output that would fill the step's parameter at `position`.
const fn input_type(step: &Step, taken: &[Parameter], position: usize) -> ConstString {
    let written = text(&taken[position].type_name);
    let owned = if same(written, "&str") { "String" } else { written };
    ConstString::new(if step.each && position == 0 { "Vec<{}>" } else { "{}" }, &[owned])
}

const fn signature(parameters: &[Parameter]) -> ConstString {
    let mut signature = ConstString::EMPTY;
    each!(position, parameter in parameters => {
        let comma = if position == 0 { "" } else { ", " };
        signature.write("{}{}: {}", &[comma, text(&parameter.name), text(&parameter.type_name)]);
    });
    signature
}

/// The type of a step's output, as the user would write it.
const fn output(graph: &Graph, step: &Step) -> ConstString {
    let one = match step.callee {
        Callee::Agent(index) => match &member(graph, index).agent.output {
            Some(output) => ConstString::of(text(output)),
            None => ConstString::of("String"),
        },
        Callee::Tool(index) => ConstString::of(text(&step_tool(graph, index).output)),
        Callee::Flow(index) => result(graph, flow(graph, index)),
        Callee::User => ConstString::of("String"),
    };
    let template = match (step.each, step.tries) {
        (false, Try::Never) => return one,
        (false, _) => "Result<{}, StepError>",
        (true, Try::Never) => "Vec<{}>",
        (true, Try::Run) => "Vec<Result<{}, StepError>>",
        (true, Try::List) => "Result<Vec<{}>, StepError>",
    };
    ConstString::new(template, &[one.as_str()])
}

const fn result(graph: &Graph, flow: &Flow) -> ConstString {
    let steps = list(&flow.steps);
    match flow.result_steps() {
        ResultSteps::One(position) => output(graph, &steps[position]),
        ResultSteps::Tuple(range) => {
            let mut items = ConstString::EMPTY;
            each!(position, step in steps.split_at(range.end).0.split_at(range.start).1 => {
                let comma = if position == 0 { "" } else { ", " };
                if !step.is_alternative() {
                    items.write("{}{}", &[comma, output(graph, step).as_str()]);
                }
            });
            ConstString::new("({})", &[items.as_str()])
        }
    }
}
