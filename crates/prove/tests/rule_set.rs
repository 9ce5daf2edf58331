//! Every rule is proved, on the first target that has its instructions. `wavefold prove` does so on all of them.

use std::time::Duration;

use wavefold_fold::rules;
use wavefold_isa::Target;
use wavefold_prove::{Claim, Verdict};

const TIME_LIMIT: Duration = Duration::from_secs(600);

#[test]
fn every_rule_is_proved() {
    for rule in rules::all() {
        let claim = Target::all().find_map(|target| Claim::of_rule(rule, target));
        let claim = claim.unwrap_or_else(|| panic!("no target has the instructions of {}", rule.pattern));
        assert_eq!(claim.prove(TIME_LIMIT), Verdict::Proved, "{claim}");
    }
}

#[test]
fn every_pair_of_selections_is_proved() {
    let mut claims = Claim::of_rule_set(Target::from_name("gfx942").unwrap());
    claims.retain(|claim| claim.name().ends_with("_selection"));
    assert!(claims.len() > 200);
    for claim in claims {
        assert_eq!(claim.prove(TIME_LIMIT), Verdict::Proved, "{claim}");
    }
}
