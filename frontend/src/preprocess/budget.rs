//! The limits on the tokens that macros make: in the whole unit, and in one use, which is what stops a
//! runaway expansion quickly.

use super::Preprocessor;
use crate::limits::{EXPANDED_TOKENS, TOKENS_OF_ONE_USE, TOKENS_PER_SOURCE_BYTE};
use crate::token::Token;

#[derive(Default)]
pub struct Budget {
    spent: usize,
    /// What had been spent when the text was last read.
    spent_before_use: usize,
}

impl Budget {
    pub fn start_use(&mut self) {
        self.spent_before_use = self.spent;
    }
}

impl Preprocessor<'_> {
    /// Counts tokens against the limits. Returns whether the run goes on.
    #[inline]
    pub(super) fn spend(&mut self, tokens: usize, at: Token) -> bool {
        self.budget.spent += tokens;
        self.affords(0, at)
    }

    /// Stops the run unless so many more tokens are within the limits. Returns whether it goes on.
    #[inline]
    pub(super) fn affords(&mut self, tokens: usize, at: Token) -> bool {
        let total = self.budget.spent + tokens;
        if total > TOKENS_OF_ONE_USE {
            let most = TOKENS_OF_ONE_USE + TOKENS_PER_SOURCE_BYTE * self.out.sources.end() as usize;
            if total > EXPANDED_TOKENS {
                let text = format!("macros expand to more than {EXPANDED_TOKENS} tokens");
                self.stop(at.location, text);
            } else if total - self.budget.spent_before_use > most {
                let text = format!("this macro expands to more than {most} tokens");
                self.stop(at.location, text);
            }
        }
        !self.diagnostics.is_fatal()
    }
}
