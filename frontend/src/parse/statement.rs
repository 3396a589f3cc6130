//! Statements.

use super::{Parsed, Parser};
use crate::ast::{Expr, Label, Loop, Region, RegionKind, Stmt, StmtKind};
use crate::check::Meaning;
use crate::diagnostic::Warning;
use crate::name::Name;

use crate::token::Kind;

impl Parser<'_> {
    /// Runs a rule that appends statements, in a scope of its own, and makes a block of them.
    fn scoped(
        &mut self,
        rule: impl FnOnce(&mut Self, &mut Vec<Stmt>) -> Parsed<()>,
    ) -> Parsed<Stmt> {
        let (token, outer, mut body) = (self.at, self.check.function.region, Vec::new());
        self.check.scopes.enter();
        rule(self, &mut body).inspect_err(|_| self.check.function.region = outer)?;
        self.check.leave_scope(self.at - 1);
        Ok(self.make_block(body, outer, token))
    }

    /// From C99 on, a statement that controls another is a scope, and so is that other. Only tags and
    /// enumerators can be declared there.
    fn enclosed(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<Stmt>) -> Parsed<Stmt> {
        if self.check.options.standard.year == 1989 {
            return rule(self);
        }
        self.check.scopes.enter();
        rule(self).inspect(|_| self.check.leave_scope(self.at - 1))
    }

    fn make_block(&mut self, body: Vec<Stmt>, outer: Region, token: u32) -> Stmt {
        let inner = std::mem::replace(&mut self.check.function.region, outer);
        self.check
            .statement(StmtKind::Block { body, outer, inner }, token)
    }

    pub(super) fn block(&mut self) -> Parsed<Stmt> {
        self.check.scopes.enter();
        let block = self.block_items(Vec::new())?;
        self.check.leave_scope(self.at - 1);
        Ok(block)
    }

    /// block: `{` local-labels* (label | declaration | statement)* `}`
    pub(super) fn block_items(&mut self, mut body: Vec<Stmt>) -> Parsed<Stmt> {
        let open = self.expect(Kind::LeftBrace)?;
        let outer = self.check.function.region;
        let mut hidden = Vec::new();
        while self.eat(Kind::Label) {
            self.local_labels(&mut hidden)?;
        }
        while self.goes_on() && self.kind() != Kind::RightBrace {
            self.recovering(|this| this.block_item(&mut body));
        }
        for (name, label) in hidden.into_iter().rev() {
            self.check.function.labels.remove(&name);
            self.check
                .function
                .labels
                .extend(label.map(|label| (name, label)));
        }
        let block = self.make_block(body, outer, open);
        self.close(Kind::RightBrace, open).map(|_| block)
    }

    /// local-labels: `__label__` name,+ `;`
    fn local_labels(&mut self, hidden: &mut Vec<(Name, Option<Label>)>) -> Parsed<()> {
        loop {
            let (name, token) = (self.name(), self.expect(Kind::Identifier)?);
            let label = self.check.add_label(name, token);
            hidden.push((name, self.check.function.labels.insert(name, label)));
            if !self.eat(Kind::Comma) {
                return self.semicolon("the labels");
            }
        }
    }

    fn block_item(&mut self, body: &mut Vec<Stmt>) -> Parsed<()> {
        if let Some(label) = self.label()? {
            body.push(label);
        } else if self.at_declaration() {
            self.declaration(body)?;
        } else {
            body.push(self.nested(Self::unlabeled_statement)?);
        }
        Ok(())
    }

    /// Steps over attributes without reading them, to see what they stand before.
    fn pass_attributes(&mut self) {
        while self.at_attribute() {
            if !self.eat(Kind::Attribute) || self.skip_parentheses().is_err() {
                while self.goes_on()
                    && (self.peek(0), self.peek(1)) != (Kind::RightBracket, Kind::RightBracket)
                {
                    self.advance();
                }
                let _ = self.eat(Kind::RightBracket) && self.eat(Kind::RightBracket);
            }
        }
    }

    fn at_declaration(&mut self) -> bool {
        let start = self.at;
        while self.eat(Kind::Extension) {}
        self.pass_attributes();
        let declares = match self.meaning(0) {
            Some(Meaning::Object(_)) => false,
            _ => {
                self.starts_specifiers(0)
                    || self.word(0) == Kind::StaticAssert
                    || self.at_unknown_type()
            }
        };
        self.at = start;
        declares
    }

    fn at_label(&mut self) -> bool {
        let start = self.at;
        self.pass_attributes();
        let found = matches!(
            (self.kind(), self.peek(1)),
            (Kind::Identifier, Kind::Colon) | (Kind::Case | Kind::Default, _)
        );
        self.at = start;
        found
    }

    /// label: attributes (name | `case` constant (`...` constant)? | `default`) `:`
    fn label(&mut self) -> Parsed<Option<Stmt>> {
        if !self.at_label() {
            return Ok(None);
        }
        self.skip_attributes()?;
        let (kind, token) = (self.kind(), self.advance());
        let mut range = None;
        if kind == Kind::Case {
            let low = self.conditional()?;
            range = Some([
                low,
                if self.eat(Kind::Ellipsis) {
                    self.conditional()?
                } else {
                    low
                },
            ]);
        }
        self.expect(Kind::Colon)?;
        Ok(Some(if kind == Kind::Identifier {
            self.check.define_label(token)
        } else {
            self.check.case_label(range, token)
        }))
    }

    /// statement: label* unlabeled-statement
    fn statement(&mut self) -> Parsed<Stmt> {
        let (token, mut body) = (self.at, Vec::new());
        while let Some(label) = self.label()? {
            body.push(label);
        }
        let statement = self.nested(|this| this.enclosed(Self::unlabeled_statement))?;
        if body.is_empty() {
            return Ok(statement);
        }
        body.push(statement);
        Ok(self.make_block(body, self.check.function.region, token))
    }

    /// The statement that `keyword` controls.
    fn controlled(&mut self, keyword: u32) -> Parsed<Stmt> {
        let (first, statement) = (self.at, self.statement()?);
        self.check.lint_layout(keyword, first, self.at);
        Ok(statement)
    }

    fn unlabeled_statement(&mut self) -> Parsed<Stmt> {
        self.skip_attributes()?;
        let token = self.at;
        if !self.pragmas.is_empty()
            && !matches!(self.kind(), Kind::For | Kind::While | Kind::Do)
            && self.follows_loop_pragma(token)
        {
            self.check.warn(
                Warning::Pragmas,
                token,
                "a loop pragma stands before this statement, which is not a loop",
            );
        }
        match self.kind() {
            Kind::LeftBrace => self.block(),
            Kind::Semicolon => self
                .semicolon("")
                .map(|()| self.make_block(Vec::new(), self.check.function.region, token)),
            Kind::If => self.enclosed(Self::if_statement),
            Kind::Where => self.enclosed(Self::where_statement),
            Kind::Switch => self.enclosed(Self::switch_statement),
            Kind::While | Kind::Do => self.enclosed(|this| this.loop_statement(&mut Vec::new())),
            Kind::For => self.scoped(|this, body| {
                this.loop_statement(body)
                    .map(|statement| body.push(statement))
            }),
            Kind::Goto | Kind::Break | Kind::Continue | Kind::Return => self.jump_statement(),
            Kind::Asm => self.asm_statement(),
            Kind::Else => self.fail(token, "this 'else' has no 'if'"),
            Kind::Elsewhere => self.fail(token, "this 'elsewhere' has no 'where'"),
            _ => self.expression_statement(),
        }
    }

    fn expression_statement(&mut self) -> Parsed<Stmt> {
        let (token, expr) = (self.at, self.discarded_expression()?);
        self.semicolon("the expression")?;
        if (self.kind(), self.peek(1)) != (Kind::RightBrace, Kind::RightParen) {
            self.check.lint_discarded(expr);
        }
        Ok(self.check.statement(StmtKind::Expression(expr), token))
    }

    fn discarded_expression(&mut self) -> Parsed<Expr> {
        self.expression().map(|expr| self.check.value(expr))
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.expression().map(|expr| self.check.condition(expr))
    }

    /// if: `if` `(` expression `)` statement (`else` statement)?
    fn if_statement(&mut self) -> Parsed<Stmt> {
        let (token, condition) = (self.advance(), self.parenthesized(Self::condition)?);
        let then = self.controlled(token)?;
        let otherwise = if self.eat(Kind::Else) {
            Some(self.statement()?)
        } else {
            None
        };
        Ok(self.selection(token, condition, then, otherwise))
    }

    /// where: `where` `(` expression `)` statement (`elsewhere` statement)?
    fn where_statement(&mut self) -> Parsed<Stmt> {
        let (token, condition) = (self.advance(), self.parenthesized(Self::expression)?);
        let mut condition = self.check.value(condition);
        if self.check.unit.types.is_scalar(self.check.ty(condition)) {
            condition = self.check.convert(condition, crate::types::Type::BOOL);
        }
        let condition = self.check.vector_operand(condition);
        let then = self.masked_statement(token)?;
        let otherwise = if self.eat(Kind::Elsewhere) {
            Some(self.masked_statement(self.at - 1)?)
        } else {
            None
        };
        Ok(self.selection(token, condition, then, otherwise))
    }

    /// An `if` or a `where`, with the hints that stand before its keyword.
    fn selection(
        &mut self,
        keyword: u32,
        condition: Expr,
        then: Stmt,
        otherwise: Option<Stmt>,
    ) -> Stmt {
        let kind = StmtKind::If {
            condition,
            then,
            otherwise,
            coherence: self.coherence(keyword),
        };
        self.check.statement(kind, keyword)
    }

    fn masked_statement(&mut self, keyword: u32) -> Parsed<Stmt> {
        let outer = self.check.function.region;
        self.check.enter_region(RegionKind::Where, keyword);
        let statement = self.statement();
        self.check.function.region = outer;
        statement
    }

    /// switch: `switch` `(` expression `)` statement
    fn switch_statement(&mut self) -> Parsed<Stmt> {
        let (token, value) = (self.advance(), self.parenthesized(Self::expression)?);
        let ((value, open), exit) = (self.check.open_switch(value), self.check.label_here(token));
        let outer = (
            self.check.function.switch.replace(open),
            self.check.function.exit.replace(exit),
        );
        let body = self.statement();
        self.check.function.exit = outer.1;
        let open = std::mem::replace(&mut self.check.function.switch, outer.0)
            .expect("inner switches put theirs back");
        Ok(self.check.close_switch(open, value, body?, exit, token))
    }

    /// loop: `while` `(` expression `)` statement | `do` statement `while` `(` expression `)` `;`
    ///     | `for` `(` (declaration | expression? `;`) expression? `;` expression? `)` statement
    ///
    /// The first clause of a `for` goes to `before`.
    fn loop_statement(&mut self, before: &mut Vec<Stmt>) -> Parsed<Stmt> {
        let (kind, token, outer_counters) = (self.kind(), self.advance(), self.counters.len());
        let (mut condition, step) = match kind {
            Kind::For => self.parenthesized(|this| this.for_clauses(before))?,
            _ => {
                self.check.function.last_entry = token;
                let test = (kind == Kind::While).then(|| self.parenthesized(Self::condition));
                (test.transpose()?, None)
            }
        };
        let (next, exit) = (self.check.label_here(token), self.check.label_here(token));
        let outer = (
            self.check.function.next.replace(next),
            self.check.function.exit.replace(exit),
        );
        let body = if kind == Kind::Do {
            self.statement()
        } else {
            self.controlled(token)
        };
        (self.check.function.next, self.check.function.exit) = outer;
        let body = body?;
        if kind == Kind::Do {
            self.expect(Kind::While)?;
            condition = Some(self.parenthesized(Self::condition)?);
            self.semicolon("'do … while'")?;
        }
        let (hints, private) = self.loop_hints(token, outer_counters);
        let statement = Loop {
            condition,
            tests_first: kind != Kind::Do,
            step,
            body,
            next,
            exit,
            hints,
            private,
            coherence: self.coherence(token),
        };
        Ok(self
            .check
            .statement(StmtKind::Loop(Box::new(statement)), token))
    }

    fn for_clauses(&mut self, before: &mut Vec<Stmt>) -> Parsed<(Option<Expr>, Option<Expr>)> {
        if self.at_declaration() {
            self.declaration(before)?;
        } else if !self.eat(Kind::Semicolon) {
            before.push(self.expression_statement()?);
        }
        self.note_counters(before);
        self.check.function.last_entry = self.at;
        let condition = if self.kind() == Kind::Semicolon {
            None
        } else {
            Some(self.condition()?)
        };
        self.expect(Kind::Semicolon)?;
        let step = if self.kind() == Kind::RightParen {
            None
        } else {
            Some(self.discarded_expression()?)
        };
        step.inspect(|&step| self.check.lint_discarded(step));
        Ok((condition, step))
    }

    /// jump: (`goto` (name | `*` expression) | `break` | `continue` | `return` expression?) `;`
    fn jump_statement(&mut self) -> Parsed<Stmt> {
        let (kind, token) = (self.kind(), self.advance());
        let statement = match (kind, self.check.function.exit, self.check.function.next) {
            (Kind::Return, ..) => {
                let value = if self.kind() == Kind::Semicolon {
                    None
                } else {
                    Some(self.expression()?)
                };
                self.check.return_statement(value, token)
            }
            (Kind::Goto, ..) if self.eat(Kind::Star) => self
                .expression()
                .map(|target| self.check.computed_jump(target, token))?,
            (Kind::Goto, ..) => {
                let label = self
                    .expect(Kind::Identifier)
                    .map(|name| self.check.named_label(name))?;
                self.check.jump(label, token)
            }
            (Kind::Break, Some(label), _) | (Kind::Continue, _, Some(label)) => {
                self.check.jump(label, token)
            }
            (Kind::Break, ..) => {
                return self.fail(token, "'break' is not inside a loop or a switch");
            }
            _ => return self.fail(token, "'continue' is not inside a loop"),
        };
        self.semicolon(match kind {
            Kind::Return => "'return'",
            _ => "the jump",
        })?;
        Ok(statement)
    }
}
