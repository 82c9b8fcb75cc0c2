//! Starting model requests within the budgets, and counting what they cost.

use serde::{Deserialize, Serialize};

use crate::engine::{
    Action, Blocked, Completion, EffectId, EffectResult, Engine, Error, Event, EventKind, Limit,
    Place, Prompt,
};
use crate::history::{MessageId, Usage};

/// The requests of one chat, step or compaction.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(in crate::engine) struct Requests {
    pub count: u64,
    #[serde(skip)]
    in_flight: Option<EffectId>,
}

impl Requests {
    pub fn counting(count: u64) -> Self {
        Self { count, in_flight: None }
    }
}

impl Engine<'_> {
    /// A request counts from its start, so that one whose answer is never seen counts too.
    pub(in crate::engine) fn request(
        &mut self,
        place: Place<'_>,
        requests: &mut Requests,
        mut prompt: Prompt,
    ) -> Result<(), Blocked> {
        self.fit_request(place, &mut prompt, &mut requests.count)?;
        self.book_spending();
        if let Some(limit) = self.spent_budget() {
            return Err(self.limit_reached(place, limit)?.into());
        }
        requests.in_flight = Some(self.issue(place, Action::Prompt(prompt))?);
        requests.count += 1;
        self.add_usage(place, Usage { requests: 1, ..Usage::default() });
        self.reviews.clear();
        Ok(())
    }

    /// The limit, if the chat or step has made that many requests. Its count then starts again.
    pub(in crate::engine) fn request_limit(
        &mut self,
        place: Place<'_>,
        requests: &mut Requests,
    ) -> Result<Option<Error>, Blocked> {
        let (most, limit): (_, fn(u64) -> Limit) = match place.step {
            Some(_) => (self.policy.step_requests, Limit::StepRequests),
            None => (self.policy.requests, Limit::Requests),
        };
        if requests.count < most {
            return Ok(None);
        }
        let error = self.limit_reached(place, limit(most))?;
        requests.count = 0;
        Ok(Some(error))
    }

    /// What came of the request in flight, with the id of its reply. `None` if there is none,
    /// or if it is to be made again.
    pub(in crate::engine) fn receive_completion(
        &mut self,
        place: Place<'_>,
        requests: &mut Requests,
    ) -> Result<Option<(MessageId, Box<Completion>)>, Blocked> {
        let Some(EffectId(id)) = requests.in_flight else { return Ok(None) };
        let mut completion = match self.receive(&mut requests.in_flight)? {
            None => return Ok(None),
            Some(EffectResult::Completion(completion)) => Some(completion),
            Some(_) => None,
        };
        if let Some(used) = completion.as_ref().and_then(|completion| completion.usage) {
            self.add_usage(place, Usage { requests: 0, ..used });
            self.emit(|| Event::at(place, EventKind::Usage(used)).about(id));
        } else {
            // No model was asked after all.
            requests.count -= 1;
            self.state.head.update_accounts(self.compaction.is_none(), |account| {
                account.usage.update(place.path.name(), |usage| usage.requests -= 1);
            });
        }
        if let Some(Completion { overflow: Some(overflow), usage, instructions_broke, .. }) =
            completion.as_deref_mut()
        {
            if self.make_room(place, overflow) {
                if usage.is_some_and(|usage| usage.output_tokens > 0) {
                    self.emit(|| Event::at(place, EventKind::Restart).about(id));
                }
                return Ok(None);
            }
            // The messages can be no smaller, so the instructions are too long.
            *instructions_broke = true;
        }
        // A stopped request has not failed, so the next run simply makes it again.
        let completion = completion.filter(|it| !it.reply.as_ref().is_err_and(Error::is_stop));
        Ok(completion.map(|completion| (id, completion)))
    }

    /// A compaction that the application asked for belongs to no turn.
    fn add_usage(&mut self, place: Place<'_>, used: Usage) {
        self.state.head.add_usage(self.compaction.is_none(), place.path.name(), used);
    }
}
