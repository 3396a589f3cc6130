//! Fills in the operands of an `asm` statement.

/// Replaces `%N` by `operand(N)`, `%=` by `unique` and `%%` by a percent sign. A letter before `N`
/// is one of GCC's modifiers, and changes nothing. Any other `%` stays, as in `%hi(symbol)`.
pub fn expand(
    template: &str,
    unique: &str,
    operand: impl Fn(usize) -> Option<String>,
) -> Result<String, String> {
    let (mut text, mut rest) = (String::with_capacity(template.len()), template);
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        let unmodified = after
            .strip_prefix(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(after);
        let following = unmodified.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &unmodified[..unmodified.len() - following.len()];
        rest = if !digits.is_empty() {
            let missing = || format!("the `asm` statement has no operand {digits}");
            text.push_str(&digits.parse().ok().and_then(&operand).ok_or_else(missing)?);
            following
        } else if let Some(following) = after.strip_prefix('=') {
            text.push_str(unique);
            following
        } else {
            text.push('%');
            after.strip_prefix('%').unwrap_or(after)
        };
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn fills_operands_and_leaves_operators() {
        let operand = |number| (number < 2).then(|| format!("r{number}"));
        assert_eq!(
            expand("a %0,%hi(x),%c1 %% l%=", "7", operand).unwrap(),
            "a r0,%hi(x),r1 % l7"
        );
        assert!(
            expand("a %2", "7", operand)
                .unwrap_err()
                .contains("operand 2")
        );
    }
}
