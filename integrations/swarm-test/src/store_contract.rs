//! The contract of the `Store` trait, as checks that any store can be put through.

use std::fmt::{self, Debug};
use std::time::Duration;

use futures_util::future::{join_all, try_join};
use swarm_core::store::{Commit, Revision, Status, Store, StoreError, Stored};
use tokio::time::{Instant, sleep};

const HOUR: Duration = Duration::from_secs(3600);
const SHORT_LEASE: Duration = Duration::from_millis(20);

/// How long a short lease may outlast its time, since some databases count in whole seconds.
const LAPSE_TIMEOUT: Duration = Duration::from_secs(10);

/// Checks that `store` does what conversations rely on, and gives the first rule that it breaks.
///
/// It makes about 700 commits, some of them at once, under new ids that start with
/// `contract-`, and leaves those in the store. It needs a tokio runtime with timers. It cannot tell
/// whether a commit would survive a crash.
///
/// ```
/// use swarm_core::store::Store;
///
/// async fn keeps_the_contract(store: impl Store) {
///     swarm_test::check_store(&store).await.unwrap();
/// }
/// ```
pub async fn check_store(store: &impl Store) -> Result<(), ContractError> {
    let prefix = format!("contract-{:016x}", fastrand::u64(..));
    let id = |name: &str| format!("{prefix}-{name}");
    let broke = |rule| move |mismatch| ContractError { rule, mismatch };

    let checked = follows_commit_check(store, &id("sequence")).await;
    checked.map_err(broke("a commit is applied, whole, exactly when `Commit::check` allows it"))?;
    let checked = leases_lapse(store, &id("lease")).await;
    checked.map_err(broke("a lease turns others away until it lapses"))?;
    let checked = stops_reach_one_turn(store, &id("stop")).await;
    checked.map_err(broke("a stop reaches the turn that is running, and no later one"))?;
    let checked = only_a_leased_revision_runs(store, &id("running")).await;
    checked.map_err(broke("`running` gives the latest revision only while its lease runs"))?;
    let checked = one_writer_wins(store, &id("race")).await;
    checked.map_err(broke("of commits that race from one revision, exactly one is applied"))?;
    let checked = loads_are_consistent(store, &id("load")).await;
    checked.map_err(broke("a load gives the head and the records of one commit"))?;
    let checked = text_is_exact(store, &id("")).await;
    checked.map_err(broke("ids, heads and records are kept exactly"))
}

/// A rule of the `Store` trait that [`check_store`] saw broken.
pub struct ContractError {
    rule: &'static str,
    mismatch: Mismatch,
}

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store breaks the rule that {}\n  {}", self.rule, self.mismatch.text)
    }
}

// The same as `Display`, since this is what `unwrap` prints.
crate::impl_debug!(ContractError as Display);

impl std::error::Error for ContractError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.mismatch.source.as_ref()?)
    }
}

/// What the store did in place of what it should have.
struct Mismatch {
    text: String,
    source: Option<StoreError>,
}

impl From<StoreError> for Mismatch {
    fn from(error: StoreError) -> Self {
        Self { text: format!("a call that should succeed failed: {error}"), source: Some(error) }
    }
}

fn expect<T: Debug + PartialEq>(what: &str, found: T, expected: T) -> Result<(), Mismatch> {
    if found == expected {
        return Ok(());
    }
    let show = |value: T| {
        let text = format!("{value:?}");
        text.char_indices().nth(600).map(|(cut, _)| format!("{}…", &text[..cut])).unwrap_or(text)
    };
    let text = format!("{what}\n  expected: {}\n     found: {}", show(expected), show(found));
    Err(Mismatch { text, source: None })
}

/// A store's answer to a write, in a form that can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Ok,
    Busy,
    Conflict,
}

fn answer(result: Result<(), StoreError>) -> Result<Answer, StoreError> {
    match result {
        Ok(()) => Ok(Answer::Ok),
        Err(StoreError::Busy) => Ok(Answer::Busy),
        Err(StoreError::Conflict) => Ok(Answer::Conflict),
        Err(error) => Err(error),
    }
}

/// The commit that follows `base`. Its head is its revision's number, and so is its one record.
fn commit_after(id: &str, base: Option<&Revision>, writer: &str) -> Commit {
    let number = base.map_or(1, |base| base.number + 1);
    let revision = Revision { number, writer: writer.into() };
    let mut commit = Commit::new(id, revision, number.to_string());
    commit.base = base.cloned();
    commit.first_record = number - 1;
    commit.records = vec![number.to_string()];
    commit
}

/// What is stored after a series of [`commit_after`] that ends at `revision`.
fn stored_at(revision: &Revision) -> Stored {
    let records = (1..=revision.number).map(|number| number.to_string()).collect();
    Stored::new(revision.clone(), revision.number.to_string(), records)
}

/// Seeded commits, sound and stale, against `Commit::check` applied to a copy in memory.
async fn follows_commit_check(store: &impl Store, prefix: &str) -> Result<(), Mismatch> {
    let mut random = fastrand::Rng::with_seed(6);
    for conversation in 0..16 {
        let id = format!("{prefix}-{conversation}");
        let (mut expected, mut leased) = (None::<Stored>, false);
        // The first stands for a conversation that was deleted while a writer had it open.
        let mut bases = vec![Some(Revision { number: 1, writer: "a".into() }), None];
        for round in 0..25 {
            let latest = expected.as_ref().map(|stored| &stored.revision);
            let mut records = expected.as_ref().map_or(Vec::new(), |it| it.records.clone());
            let writer = ["a", "b", "c"][random.usize(..3)];

            let holds_lease = leased && latest.is_some_and(|latest| latest.writer == writer);
            expect(
                &format!("`renew` by {writer:?} at {latest:?}, with leased = {leased}"),
                answer(store.renew(&id, writer, HOUR).await)?,
                if holds_lease { Answer::Ok } else { Answer::Conflict },
            )?;

            let number = latest.map_or(1, |latest| latest.number) + random.u64(..3);
            let revision = Revision { number, writer: writer.into() };
            let mut commit = Commit::new(&id, revision, format!(r#"{{"round":{round}}}"#));
            commit.base = bases[bases.len() - random.usize(1..3)].clone();
            commit.lease = random.bool().then_some(HOUR);
            commit.status =
                [Status::Idle, Status::Open, Status::Stopped, Status::AwaitingApproval][round % 4];
            // A writer that missed the answer to a commit sends its records again.
            let first_record = records.len().saturating_sub(random.usize(..2));
            records.extend((0..random.u8(..4)).map(|n| format!("[{round},{n}]")));
            commit.first_record = first_record as u64;
            commit.records = records[first_record..].to_vec();

            let what = format!("{commit:?}\n  at {latest:?}, with leased = {leased}");
            let allowed = answer(commit.check(latest, leased))?;
            expect(&what, answer(store.commit(&commit).await)?, allowed)?;
            if allowed == Answer::Ok {
                bases.push(Some(commit.revision.clone()));
                leased = commit.lease.is_some();
                expected = Some(Stored::new(commit.revision, commit.head, records));
            }
            expect(&format!("`load` after {what}"), &store.load(&id).await?, &expected)?;
        }
    }
    Ok(())
}

async fn leases_lapse(store: &impl Store, id: &str) -> Result<(), Mismatch> {
    let mut held = commit_after(id, None, "a");
    held.lease = Some(SHORT_LEASE);
    store.commit(&held).await?;
    let takeover = commit_after(id, Some(&held.revision), "b");

    sleep(SHORT_LEASE * 3).await;
    let renewed = answer(store.renew(id, "a", HOUR).await)?;
    expect("`renew` of a lapsed lease that nobody has taken", renewed, Answer::Ok)?;
    let taken = answer(store.commit(&takeover).await)?;
    expect("another writer's commit under the renewed lease", taken, Answer::Busy)?;

    store.renew(id, "a", SHORT_LEASE).await?;
    let deadline = Instant::now() + LAPSE_TIMEOUT;
    let mut taken = Answer::Busy;
    while taken == Answer::Busy && Instant::now() < deadline {
        sleep(SHORT_LEASE).await;
        taken = answer(store.commit(&takeover).await)?;
    }
    expect("another writer's commit after the lease's time", taken, Answer::Ok)?;

    let renewed = answer(store.renew(id, "a", HOUR).await)?;
    expect("`renew` by the writer that lost the lease", renewed, Answer::Conflict)?;
    let late = answer(store.commit(&commit_after(id, Some(&held.revision), "a")).await)?;
    expect("a commit by the writer that lost the lease", late, Answer::Conflict)
}

/// A store that leaves `running` out never reports a turn.
async fn only_a_leased_revision_runs(store: &impl Store, id: &str) -> Result<(), Mismatch> {
    let mut leased = commit_after(id, None, "a");
    leased.lease = Some(HOUR);
    store.commit(&leased).await?;
    if let Some(running) = store.running(id).await? {
        expect("`running` under a lease", &running, &leased.revision)?;
    }
    store.commit(&commit_after(id, Some(&leased.revision), "a")).await?;
    expect("`running` once the lease is released", store.running(id).await?, None)
}

/// A store that leaves `request_stop` out has nothing to check.
async fn stops_reach_one_turn(store: &impl Store, id: &str) -> Result<(), Mismatch> {
    use std::io::{Error, ErrorKind::Unsupported};
    match store.request_stop(id).await {
        Err(StoreError::Failed(error))
            if error.downcast_ref::<Error>().is_some_and(|it| it.kind() == Unsupported) =>
        {
            return Ok(());
        }
        requested => expect("`request_stop` with no conversation", requested?, false)?,
    }
    let mut base = None;
    let mut commit = async |writer, lease| {
        let mut commit = commit_after(id, base.as_ref(), writer);
        commit.lease = lease;
        store.commit(&commit).await?;
        base = Some(commit.revision);
        store.is_stopping(id).await
    };
    commit("a", None).await?;
    expect("`request_stop` with no lease", store.request_stop(id).await?, false)?;
    expect("`is_stopping` in the turn after that", commit("a", Some(HOUR)).await?, false)?;
    expect("`request_stop` under a lease", store.request_stop(id).await?, true)?;
    expect("`is_stopping` after the turn's next commit", commit("a", Some(HOUR)).await?, true)?;
    expect("`is_stopping` once the lease is released", commit("a", None).await?, false)?;
    expect("`is_stopping` in the writer's next turn", commit("a", Some(HOUR)).await?, false)?;

    store.request_stop(id).await?;
    store.renew(id, "a", SHORT_LEASE).await?;
    let deadline = Instant::now() + LAPSE_TIMEOUT;
    while store.is_stopping(id).await? && Instant::now() < deadline {
        sleep(SHORT_LEASE).await;
    }
    expect("`is_stopping` after the lease's time", store.is_stopping(id).await?, false)?;
    expect("`is_stopping` in another writer's turn", commit("b", Some(HOUR)).await?, false)
}

/// The first race creates the conversation, and the later ones change it.
async fn one_writer_wins(store: &impl Store, id: &str) -> Result<(), Mismatch> {
    let mut base = None;
    for round in 0..20 {
        let commit = |writer| commit_after(id, base.as_ref(), &format!("{round}-{writer}"));
        let commits: Vec<_> = (0..8).map(commit).collect();
        let results = join_all(commits.iter().map(|commit| store.commit(commit))).await;
        let mut winners = Vec::new();
        for (commit, result) in commits.into_iter().zip(results) {
            if answer(result)? == Answer::Ok {
                winners.push(commit.revision);
            }
        }
        expect(&format!("the number of winners in race {round}"), winners.len(), 1)?;
        base = winners.pop();
        expect("`load` after the race", store.load(id).await?, base.as_ref().map(stored_at))?;
    }
    Ok(())
}

async fn loads_are_consistent(store: &impl Store, id: &str) -> Result<(), Mismatch> {
    let mut commit = commit_after(id, None, "a");
    store.commit(&commit).await?;
    for round in 0..100 {
        let before = stored_at(&commit.revision);
        commit = commit_after(id, Some(&commit.revision), "a");
        // More loads in some rounds, so that one meets each moment of a commit.
        let loads = async {
            let mut loaded = Vec::new();
            for _ in 0..=round % 4 {
                loaded.push(store.load(id).await?);
            }
            Ok(loaded)
        };
        let (loaded, ()) = try_join(loads, store.commit(&commit)).await?;
        for stored in loaded.into_iter().filter(|stored| stored.as_ref() != Some(&before)) {
            expect("`load` during a commit", stored, Some(stored_at(&commit.revision)))?;
        }
    }
    Ok(())
}

/// Ids that a collation would confuse, and JSON that a JSON column would rewrite or refuse.
async fn text_is_exact(store: &impl Store, prefix: &str) -> Result<(), Mismatch> {
    let endings = ["a", "A", "a ", "%", "_", "é", "e", "e\u{301}", "修理🚲", "'; --\n", "a/../b"];
    let mut commits = Vec::new();
    for (index, ending) in endings.into_iter().enumerate() {
        let mut commit = commit_after(&format!("{prefix}{ending}"), None, "a");
        commit.head = format!(r#"{{"z": {index}, "a": 1.0e2, "text": "é🚲\u0000\n\\'"}}"#);
        let length = if index == 0 { 1 << 20 } else { 0 };
        commit.records = vec![commit.head.clone(), format!(r#""{}""#, "x".repeat(length))];
        let created = answer(store.commit(&commit).await)?;
        expect(&format!("the first commit to {:?}", commit.id), created, Answer::Ok)?;
        commits.push(commit);
    }
    for Commit { id, revision, head, records, .. } in commits {
        let expected = Some(Stored::new(revision, head, records));
        expect(&format!("`load` of {id:?}"), store.load(&id).await?, expected)?;
    }
    Ok(())
}
