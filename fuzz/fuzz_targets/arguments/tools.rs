//! A tool with parameters of many types, which asserts their bounds and returns them.

use std::collections::{BTreeMap, BTreeSet};

use swarm_core::prelude::*;
use swarm_core::serde_json::Value;

#[data]
pub struct Part {
    #[schemars(length(max = 4))]
    sku: String,
    #[serde(default, alias = "weight")]
    #[schemars(range(max = 90))]
    grams: u32,
    /// Not for the model to set.
    #[serde(default)]
    #[schemars(skip)]
    approved: bool,
    #[serde(flatten)]
    parcel: Option<Parcel>,
}

#[data]
#[serde(tag = "kind")]
pub enum Parcel {
    Letter {
        #[schemars(regex(pattern = r"^\d{5}$"))]
        postcode: String,
    },
    Crate {
        #[schemars(range(min = 1))]
        count: Option<u8>,
    },
}

#[data]
pub enum Brake {
    Rim,
    Disc(f32),
}

#[data]
pub enum Tree {
    Leaf,
    Node { children: Vec<Tree>, ratio: Option<f32> },
}

#[data]
#[serde(untagged)]
pub enum Amount {
    Whole(i64),
    Several(Vec<Amount>),
    Named { name: String, amount: Option<Box<Amount>> },
}

impl Parcel {
    fn is_in_bounds(&self) -> bool {
        match self {
            Self::Letter { postcode } => postcode.len() == 5 && postcode.parse::<u32>().is_ok(),
            Self::Crate { count } => *count != Some(0),
        }
    }
}

/// Returns its arguments.
#[tool]
#[allow(clippy::too_many_arguments)]
pub async fn echo(
    #[param(default = 10, range = 1..=50)] count: u8,
    #[param(range = -5..=9_007_199_254_740_992_i64)] offset: Option<i64>,
    #[param(default = 0.1, range = 0.1..=0.7)] ratio: f32,
    #[param(default = "ada", length = 2..=5)] name: &str,
    letter: Option<char>,
    #[param(default = true)] urgent: bool,
    #[param(length = 1..=3)] sizes: Option<Vec<Option<u64>>>,
    #[param(length = 2..)] tags: Option<BTreeSet<String>>,
    #[param(length = 1..=2)] labels: Option<BTreeMap<i8, f32>>,
    pair: Option<(u8, [bool; 2])>,
    part: Option<Part>,
    brake: Option<Brake>,
    parcel: Option<Parcel>,
    tree: Option<Tree>,
    amount: Option<Amount>,
    anything: Option<Value>,
) -> Value {
    assert!((1..=50).contains(&count) && (0.1..=0.7).contains(&ratio));
    assert!(offset.is_none_or(|offset| (-5..=1 << 53).contains(&offset)));
    assert!((2..=5).contains(&name.chars().count()));
    assert!(sizes.iter().all(|sizes| (1..=3).contains(&sizes.len())));
    assert!(tags.iter().all(|tags| tags.len() >= 2));
    assert!(labels.iter().all(|labels| (1..=2).contains(&labels.len())));
    assert!(labels.iter().flatten().all(|(_, number)| number.is_finite()));
    assert!(!matches!(brake, Some(Brake::Disc(size)) if !size.is_finite()));
    assert!(parcel.iter().all(Parcel::is_in_bounds));
    if let Some(part) = &part {
        assert!(part.sku.chars().count() <= 4 && part.grams <= 90 && !part.approved);
        assert!(part.parcel.iter().all(Parcel::is_in_bounds));
    }
    // As text, since JSON would widen the `f32` to a number that is past its bounds.
    let ratio = ratio.to_string();
    json!({
        "count": count, "offset": offset, "ratio": ratio, "name": name, "letter": letter,
        "urgent": urgent, "sizes": sizes, "tags": tags, "labels": labels, "pair": pair,
        "part": part, "brake": brake, "parcel": parcel, "tree": tree, "amount": amount,
        "anything": anything,
    })
}
