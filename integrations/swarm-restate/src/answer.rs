//! What a handler gives back, and how much Restate can carry.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Error, ErrorKind};

/// The most bytes in a commit, and in an answer. The journal's last entry holds one of each.
pub(crate) const PART_MIB: usize = 14;

/// The most bytes in a whole conversation that is read, which has a journal entry to itself.
pub(crate) const STATE_MIB: usize = 30;

/// A handler's answer as JSON.
pub(crate) type Answer = Result<Box<RawValue>, Error>;

/// `what` names the value in an error.
pub(crate) fn encode(what: &str, value: &impl Serialize, most_mib: usize) -> Answer {
    let json = to_raw_value(value)
        .map_err(|cause| Error::new(ErrorKind::Turn, format!("{what} is not JSON: {cause}")))?;
    check_size(what, json.get().len(), most_mib)?;
    Ok(json)
}

pub(crate) fn nothing() -> Answer {
    Ok(RawValue::NULL.to_owned())
}

/// Restate repeats for ever a step whose result passes 32 MiB, so sizes are checked before it.
pub(crate) fn check_size(what: &str, bytes: usize, most_mib: usize) -> Result<(), Error> {
    if bytes <= most_mib << 20 {
        return Ok(());
    }
    let message = format!("{what} takes {bytes} bytes, and the limit on Restate is {most_mib} MiB");
    Err(Error::new(ErrorKind::TooLarge, message))
}
