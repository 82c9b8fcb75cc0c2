//! An owner's name, and the header in which it travels.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Error, ErrorKind};

pub(crate) const HEADER: &str = "swarm-owner";

/// The same rule as in `swarm-sql`, so that an owner can name a memory's scope.
pub(crate) fn check(owner: &str) -> Result<&str, Error> {
    if (1..=1024).contains(&owner.len()) && !owner.contains('\0') {
        return Ok(owner);
    }
    Err(Error::new(ErrorKind::Input, "an owner's name is 1 to 1,024 bytes without a NUL"))
}

pub(crate) fn encode(owner: &str) -> Result<String, Error> {
    Ok(utf8_percent_encode(check(owner)?, NON_ALPHANUMERIC).to_string())
}

pub(crate) fn decode(header: &str) -> Result<String, Error> {
    let owner = percent_decode_str(header).decode_utf8().map_err(|_| {
        Error::new(ErrorKind::Input, format!("the header `{HEADER}` is not percent-encoded UTF-8"))
    })?;
    check(&owner).map(String::from)
}
