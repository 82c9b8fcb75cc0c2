//! One run of a case: its conversation, and then its checks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use swarm_core::history::{MessageId, Role};
use swarm_core::{
    Command, Conversation, Cost, Declaration, ErrorKind, EventKind, Model, Outcome, Turn,
};
use tokio::time::Instant;

use super::budget::{Budget, Monitor};
use super::case::{Input, flow_named};
use super::check::catching;
use super::simulated_user::SimulatedUser;
use super::trial::transcript;
use super::{Case, RunResult, Source, Trial, Verdict, judge};

/// Each decided `deferred` call starts a turn with fresh limits, so a model could ask for ever.
const MAX_DECISION_ROUNDS: usize = 100;

/// The models that an evaluation itself asks.
#[derive(Debug, Default)]
pub(super) struct Helpers {
    pub judge: Option<Model>,
    pub user: Option<Model>,
}

/// A run in progress. An `Err` from one of its methods ends it with that verdict.
pub(super) struct Play<'a, S: Declaration> {
    case: &'a Case<S>,
    helpers: &'a Helpers,
    budget: &'a Arc<Budget>,
    monitor: Monitor,
    trial: Trial<S>,
    used_rules: HashSet<usize>,
    /// What the user has written and read, for a simulated user who takes over.
    dialogue: Vec<(&'static str, String)>,
    /// The answers that are the text of no message, each with the message that it followed.
    unwritten: Vec<(Option<MessageId>, String)>,
    helper_cost: Cost,
    time: Duration,
    first_word: Option<Duration>,
}

impl<'a, S: Declaration> Play<'a, S> {
    pub fn new(
        case: &'a Case<S>,
        helpers: &'a Helpers,
        budget: &'a Arc<Budget>,
        monitor: Monitor,
        chat: Conversation<S>,
    ) -> Self {
        let trial = Trial::new(chat, case.data.clone());
        let (used_rules, dialogue, unwritten, helper_cost, time, first_word) = Default::default();
        Self {
            case,
            helpers,
            budget,
            monitor,
            trial,
            used_rules,
            dialogue,
            unwritten,
            helper_cost,
            time,
            first_word,
        }
    }

    pub async fn run(mut self, repeat: usize) -> (RunResult, Conversation<S>) {
        // The function given to `Call::when` may panic on what a model wrote.
        let verdict = match catching(self.converse_and_check()).await {
            Ok(outcome) => outcome.err().unwrap_or(Verdict::Passed),
            Err(panic) => Verdict::failed(format!("the case's own code panicked: {panic}")),
        };
        let result = RunResult {
            cost: self.trial.chat.costs().total(),
            helper_cost: self.helper_cost,
            time: self.time,
            first_word: self.first_word,
            ..RunResult::new(repeat, verdict)
        };
        (result, self.trial.chat)
    }

    async fn converse_and_check(&mut self) -> Result<(), Verdict> {
        for input in &self.case.inputs {
            self.give(input).await?;
        }
        if let (Some(goal), Some(model)) = (&self.case.goal, &self.helpers.user) {
            let mut user = SimulatedUser::new(model, Monitor::new(self.budget), goal);
            let outcome = self.simulate(&mut user).await;
            self.helper_cost = user.cost();
            outcome?;
        }
        self.trial.collect_calls();
        self.check().await?;
        self.judge().await
    }

    async fn give(&mut self, input: &Input<S>) -> Result<(), Verdict> {
        let chat = &mut self.trial.chat;
        let unfit = |cause: swarm_core::Error| Verdict::error(Source::Setup, cause);
        let (text, command) = match input {
            Input::Message(message) => (&message.text, Command::send(message.clone())),
            Input::Flow { task, command } => (&task.text, command.clone()),
            Input::NamedFlow { name, task } => {
                let flow = flow_named(chat.graph(), name);
                let flow = flow.map_err(|cause| Verdict::error(Source::Setup, cause))?;
                (task, Command::run(flow, task))
            }
            Input::Notice(notice) => return self.exchange(Command::notify(notice.clone())).await,
            Input::MessageToPerson(message) => {
                self.dialogue.push(("You", message.text.clone()));
                return chat.append_message(message.clone()).await.map_err(unfit);
            }
            Input::ReplyByPerson { person, text } => {
                self.dialogue.push(("Staff", text.clone()));
                return chat.append_reply(person, text).await.map_err(unfit);
            }
        };
        self.dialogue.push(("You", text.clone()));
        self.exchange(command).await
    }

    async fn simulate(&mut self, user: &mut SimulatedUser) -> Result<(), Verdict> {
        let mut heard = SimulatedUser::opening(&self.dialogue);
        for sent in 0.. {
            if self.trial.last_turn.as_ref().is_some_and(|turn| turn.outcome() == Outcome::Ended) {
                break;
            }
            let next = user.answer(&heard).await;
            let next = next.map_err(|cause| helper_failure(&user.monitor, Source::User, cause))?;
            let Some(message) = next.message else {
                if sent == 0 && self.case.inputs.is_empty() {
                    return Err(Verdict::error(Source::User, "it left before its first message"));
                }
                break;
            };
            if sent == self.case.max_messages {
                if next.is_done {
                    break;
                }
                return Err(Verdict::failed(format!(
                    "the user was not done after {sent} messages"
                )));
            }
            let known = self.trial.said.len();
            self.exchange(Command::send(message)).await?;
            heard = self.trial.said[known..].join("\n\n");
            if next.is_done {
                break;
            }
        }
        Ok(())
    }

    /// Takes a turn, with all the decisions that it needs, and notes what the user is told.
    async fn exchange(&mut self, command: Command<S>) -> Result<(), Verdict> {
        let known = self.trial.chat.history().messages().len();
        self.take_turn(command).await?;
        let mut rounds = 0;
        while self.decide()? {
            rounds += 1;
            if rounds > MAX_DECISION_ROUNDS {
                let why =
                    format!("it asked for decisions over {MAX_DECISION_ROUNDS} times running");
                return Err(Verdict::failed(why));
            }
            self.take_turn(Command::proceed()).await?;
        }
        let new = self.trial.chat.history().messages().iter().skip(known);
        let replies = new.filter(|message| message.role == Role::Agent);
        let mut told = Vec::from_iter(replies.map(|reply| reply.text.clone()));
        // A typed answer, or a question from a `user` step, is the text of no message.
        let answer = self.trial.answer().to_owned();
        if !answer.is_empty() && !told.contains(&answer) {
            let after = transcript(self.trial.chat.state()).last().map(|message| message.id);
            self.unwritten.push((after, answer.clone()));
            told.push(answer);
        }
        told.retain(|text| !text.is_empty());
        self.dialogue.extend(told.iter().map(|text| ("Assistant", text.clone())));
        self.trial.said.extend(told);
        Ok(())
    }

    /// Decides the pending calls that the case has a rule for, and says whether to proceed.
    fn decide(&mut self) -> Result<bool, Verdict> {
        let (mut has_decided, mut is_blocked) = (false, false);
        for call in self.trial.chat.pending() {
            let found = self.case.rules.iter().enumerate().find(|(index, rule)| {
                !(rule.is_for_one_call && self.used_rules.contains(index))
                    && rule.call.decoded(&self.trial.chat).describes(call.tool(), call.arguments())
            });
            let Some((index, rule)) = found else {
                is_blocked |= !call.is_deferred();
                continue;
            };
            self.used_rules.insert(index);
            let decided = self.trial.chat.decide(call.id(), rule.decision.clone());
            decided.map_err(|cause| Verdict::error(Source::Setup, cause))?;
            has_decided = true;
        }
        Ok(has_decided && !is_blocked)
    }

    async fn take_turn(&mut self, command: Command<S>) -> Result<(), Verdict> {
        let started = Instant::now();
        let outcome = self.follow(command, started).await;
        self.time += started.elapsed();
        self.monitor.charge(&self.trial.chat.costs());
        self.trial.last_turn = None;
        if self.monitor.hit_cap() {
            return Err(Verdict::Skipped);
        }
        if let Some(outage) = self.monitor.outage() {
            return Err(Verdict::error(Source::Server, outage));
        }
        match outcome {
            Ok(turn) => self.trial.last_turn = Some(turn),
            Err(error) if self.case.allowed_error.is_some_and(|allows| allows(error.kind())) => {
                self.trial.errors.push(error);
            }
            Err(error) => return Err(self.blame(&error)),
        }
        Ok(())
    }

    fn blame(&self, error: &swarm_core::Error) -> Verdict {
        match error.kind() {
            ErrorKind::Unpriced(_) | ErrorKind::Input(_) => Verdict::error(Source::Setup, error),
            ErrorKind::ApprovalPending => {
                let pending = self.trial.chat.pending();
                let calls = pending.iter().filter(|call| !call.is_deferred()).map(|call| {
                    format!("{} {}", call.tool(), serde_json::Value::from(call.arguments().clone()))
                });
                let calls = Vec::from_iter(calls).join(", ");
                Verdict::failed(format!("it waits on {calls}, which the case does not decide"))
            }
            _ => Verdict::failed(format!("a turn failed: {error}")),
        }
    }

    /// Streams a turn, to see who takes part and when the first word comes.
    async fn follow(
        &mut self,
        command: Command<S>,
        started: Instant,
    ) -> Result<Turn, swarm_core::Error> {
        let (mut names, mut outcome) = (Vec::new(), Err(ErrorKind::Unfinished.into()));
        let mut events = self.trial.chat.stream(command);
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => event,
                Err(error) => {
                    outcome = Err(error);
                    continue;
                }
            };
            let (agent, in_flow) = (event.path.name(), event.in_flow());
            match event.kind {
                EventKind::Text(_) if !in_flow => {
                    self.first_word.get_or_insert(self.time + started.elapsed());
                }
                EventKind::MessageStarted if !in_flow => names.push(agent.into()),
                EventKind::StepStarted => names.push(agent.into()),
                EventKind::Transfer(transfer) => names.extend([transfer.from, transfer.to]),
                EventKind::Finished(turn) => outcome = Ok(*turn),
                _ => {}
            }
        }
        drop(events);
        let Trial { chat, path, .. } = &mut self.trial;
        path.extend(names.into_iter().filter(|name| chat.graph().agent_named(name).is_some()));
        path.dedup();
        outcome
    }

    async fn check(&self) -> Result<(), Verdict> {
        let expectations = self.case.expectations.iter();
        let mut reasons = Vec::from_iter(expectations.filter_map(|it| it.failure(&self.trial)));
        for (name, check) in &self.case.checks {
            match catching(check(&self.trial)).await.flatten() {
                Ok(()) => {}
                Err(why) if why.is_empty() => reasons.push(format!("the check {name:?} failed")),
                Err(why) => reasons.push(format!("the check {name:?} failed: {why}")),
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(Verdict::Failed { reasons }) }
    }

    async fn judge(&mut self) -> Result<(), Verdict> {
        let Some(model) = &self.helpers.judge else { return Ok(()) };
        for rubric in &self.case.rubrics {
            let evidence = judge::evidence(self.trial.chat.state(), &self.unwritten);
            let monitor = Monitor::new(self.budget);
            let (judgement, cost) = judge::ask(model, &monitor, rubric, &evidence).await;
            self.helper_cost = self.helper_cost + cost;
            let judgement =
                judgement.map_err(|cause| helper_failure(&monitor, Source::Judge, cause))?;
            if !judgement.holds {
                let why = format!("the judge denies {rubric:?}\n{}", judgement.reason);
                return Err(Verdict::failed(why));
            }
        }
        Ok(())
    }
}

fn helper_failure(monitor: &Monitor, source: Source, cause: swarm_core::Error) -> Verdict {
    if monitor.hit_cap() { Verdict::Skipped } else { Verdict::error(source, cause) }
}
