//! Initializers, flattened to a list of [`Item`]s.
//!
//! Within one pair of braces, a stack of [`Level`]s leads to the sub-object that comes next.
//! Designators and left-out braces push levels; a level that is full is popped.

use super::{Parsed, Parser, Reported};
use crate::ast::{Expr, ExprKind, Item};
use crate::check::Purpose;
use crate::diagnostic::Warning;
use crate::token::Kind;
use crate::types::{Bits, Length, Shape, Type};
use crate::{constant, image, limits};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An object, or a part of one.
#[derive(Clone, Copy)]
struct Target {
    ty: Type,
    offset: u32,
    bits: Option<Bits>,
}

impl Target {
    fn whole(ty: Type) -> Target {
        Target {
            ty,
            offset: 0,
            bits: None,
        }
    }

    fn at(self, position: u32) -> Level {
        Level {
            target: self,
            position,
        }
    }
}

/// An aggregate, and the position in it that is initialized next.
#[derive(Clone, Copy)]
struct Level {
    target: Target,
    position: u32,
}

type Levels = SmallVec<[Level; 4]>;

/// From `[low ... high]`: how often the items are repeated, and how far apart.
struct Repetition {
    level: usize,
    extra: u32,
    stride: u32,
    /// Where the unions inside the repeated element start in [`Items::choices`].
    first_choice: usize,
}

#[derive(Default)]
struct Items {
    list: Vec<Item>,
    /// Nothing from this offset on is set yet.
    end: u32,
    /// The position of the member that each union was last given, by the union's offset and type.
    members: FxHashMap<(u32, Type), u32>,
    /// Each entry into a union, at the member chosen, for a range to repeat.
    choices: Vec<Level>,
}

impl Items {
    fn push(&mut self, item: Item) {
        self.end = self.end.max(item.offset + item.size);
        self.list.push(item);
    }
}

impl Parser<'_> {
    /// initializer: assignment | `{` (designation? initializer),* `}`
    ///
    /// Also gives the type, with the length of an array that had none.
    pub(super) fn initializer(&mut self, ty: Type) -> Parsed<(Type, Vec<Item>)> {
        let (first, mut items, target) = (self.at, Items::default(), Target::whole(ty));
        let count = match self.kind() {
            Kind::LeftBrace => self.braced(target, &mut items)?,
            _ => self
                .assignment()
                .map(|value| self.add_item(target, value, &mut items))?,
        };
        match self.check.unit.types.shape(ty) {
            Shape::Array(element, Length::Unknown) => Ok((
                self.check.fixed_array(element, count.into(), first),
                items.list,
            )),
            _ => Ok((ty, items.list)),
        }
    }

    /// The item that gives a whole object a value of its own type.
    pub(super) fn whole_item(&mut self, value: Expr, ty: Type) -> Item {
        let value = Some(self.check.assigned(value, ty, Purpose::Initialization));
        Item {
            offset: 0,
            size: self.check.unit.types.size(ty),
            bits: None,
            value,
        }
    }

    /// Returns the number of elements, if it is a string.
    fn add_item(&mut self, target: Target, value: Expr, items: &mut Items) -> u32 {
        let Target { ty, offset, bits } = target;
        let (types, span) = (&self.check.unit.types, self.check.span(value));
        let Shape::Array(element, length) = types.shape(ty) else {
            items.push(Item {
                offset,
                bits,
                ..self.whole_item(value, ty)
            });
            return 0;
        };
        if !self.is_whole_value(ty, value) {
            if !self.check.is_erroneous(value) {
                self.check.error(
                    span,
                    format!("{} needs an initializer in braces", self.check.quoted(ty)),
                );
            }
            return 1;
        }
        let (given, unit) = (types.size(self.check.ty(value)), types.size(element).max(1));
        let room = if length == Length::Unknown {
            given
        } else {
            types.size(ty)
        };
        if given > room + unit {
            self.check.warn(
                Warning::ExcessInitializers,
                span,
                format!("the initializer is too long for {}", self.check.quoted(ty)),
            );
        }
        let value = Some(
            self.check
                .node(ExprKind::Load(value), self.check.ty(value), span),
        );
        self.clear(target, items);
        items.push(Item {
            offset,
            size: given.min(room),
            bits,
            value,
        });
        given / unit
    }

    fn clear(&self, Target { ty, offset, bits }: Target, items: &mut Items) {
        if offset < items.end && bits.is_none() {
            items.push(Item {
                offset,
                size: self.check.unit.types.size(ty),
                bits,
                value: None,
            });
        }
    }

    /// Goes into an aggregate.
    fn descend(&self, level: Level, levels: &mut Levels, items: &mut Items) {
        if self.check.unit.types.is_union(level.target.ty) {
            self.choose_member(level, items);
        }
        levels.push(level);
    }

    /// A union loses what another of its members was given.
    fn choose_member(&self, choice: Level, items: &mut Items) {
        let Level { target, position } = choice;
        let union = (target.offset, self.check.unit.types.origin(target.ty));
        let earlier = items.members.insert(union, position);
        if earlier.is_some_and(|earlier| earlier != position) {
            self.clear(target, items);
        }
        items.choices.push(choice);
    }

    /// Whether `value` initializes all of an object, rather than its first scalar.
    #[inline]
    fn is_whole_value(&self, ty: Type, value: Expr) -> bool {
        !self.check.unit.types.is_aggregate(ty) || self.is_whole_aggregate(ty, value)
    }

    fn is_whole_aggregate(&self, ty: Type, value: Expr) -> bool {
        let (unit, given) = (&self.check.unit, self.check.ty(value));
        match (unit.types.shape(ty), unit.types.shape(given)) {
            (Shape::Array(element, _), Shape::Array(letter, _))
                if self.check.is_string_literal(value) =>
            {
                unit.types.is_integer(element)
                    && unit.types.size(element) == unit.types.size(letter)
            }
            (Shape::Array(..), Shape::Array(..)) => {
                let is_literal = match unit.kind(value) {
                    ExprKind::Object(object) => unit.objects[object].name.is_none(),
                    kind => matches!(kind, ExprKind::Literal(_)),
                };
                is_literal && unit.types.compatible_unqualified(ty, given)
            }
            (Shape::Array(..), _) => false,
            _ => unit.types.compatible_unqualified(ty, given),
        }
    }

    /// The sub-object that a level is at, unless it is full.
    fn part(&self, Level { target, position }: Level) -> Option<Target> {
        let types = &self.check.unit.types;
        match types.shape(target.ty) {
            Shape::Array(_, Length::Fixed(length)) if position >= length => None,
            Shape::Array(ty, _) => {
                let end = u64::from(target.offset)
                    + (u64::from(position) + 1) * u64::from(types.size(ty));
                (end <= limits::OBJECT_BYTES).then(|| Target {
                    ty,
                    offset: end as u32 - types.size(ty),
                    bits: None,
                })
            }
            Shape::Record(record) => {
                let field = types.fields[types.nth_field(record, position as usize)?];
                Some(Target {
                    ty: field.ty,
                    offset: target.offset + field.offset,
                    bits: field.bits,
                })
            }
            _ => (position == 0).then_some(target),
        }
    }

    /// Moves a level past its current sub-object. One member fills a union.
    fn step(&self, level: &mut Level) {
        level.position = if self.check.unit.types.is_union(level.target.ty) {
            u32::MAX
        } else {
            level.position.saturating_add(1)
        };
    }

    /// The next sub-object, after leaving the levels that are full.
    fn next_part(&self, levels: &mut Levels) -> Option<Target> {
        loop {
            let part = self.part(*levels.last()?);
            if part.is_some() || levels.len() == 1 {
                return part;
            }
            levels.pop();
            self.step(levels.last_mut()?);
        }
    }

    /// Reads a list in braces, and returns how many elements it reaches.
    fn braced(&mut self, target: Target, items: &mut Items) -> Parsed<u32> {
        if self.check.unit.types.is_vector(target.ty) {
            return self.braced_cells(target, items);
        }
        let (open, mut levels, mut count) = (self.advance(), Levels::new(), 0);
        let mut warned = self.check.unit.types.is_error(target.ty);
        self.clear(target, items);
        while self.kind() != Kind::RightBrace {
            let is_designated = matches!(
                (self.kind(), self.peek(1)),
                (Kind::Dot | Kind::LeftBracket, _) | (Kind::Identifier, Kind::Colon)
            );
            let mut repetitions = Vec::new();
            if is_designated {
                repetitions = self.designation(target, &mut levels, items)?;
            } else if levels.is_empty() {
                self.descend(target.at(0), &mut levels, items);
            }
            let (first, start) = (self.at, items.list.len());
            match self.element(&mut levels, items, self.at == open + 1)? {
                Some(length) => count = count.max(length),
                None if std::mem::replace(&mut warned, true) => {}
                None => self.check.warn(
                    Warning::ExcessInitializers,
                    first,
                    format!("too many initializers for {}", self.check.quoted(target.ty)),
                ),
            }
            for repetition in repetitions.iter().rev() {
                self.repeat(repetition, start, items)?;
                levels[repetition.level].position += repetition.extra;
                for inner in &mut levels[repetition.level + 1..] {
                    inner.target.offset += repetition.extra * repetition.stride;
                }
                count = count.max(
                    levels[0]
                        .position
                        .saturating_add(u32::from(levels.len() > 1)),
                );
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.close(Kind::RightBrace, open)?;
        Ok(count)
    }

    /// Reads the initializer of the next sub-object. Gives how many elements of the outermost level
    /// are now reached, or `None` if it was full.
    fn element(
        &mut self,
        levels: &mut Levels,
        items: &mut Items,
        is_first: bool,
    ) -> Parsed<Option<u32>> {
        let mut part = self.next_part(levels);
        if self.kind() == Kind::LeftBrace {
            self.nested(|this| match part {
                Some(part) => this.braced(part, items),
                None => this.braced(Target::whole(Type::ERROR), &mut Items::default()),
            })?;
        } else {
            let (value, whole) = (self.assignment()?, levels[0].target);
            if is_first
                && self.check.is_string_literal(value)
                && self.check.unit.types.is_array(whole.ty)
                && self.is_whole_value(whole.ty, value)
            {
                levels[0].position = u32::MAX;
                return Ok(Some(self.add_item(whole, value, items)));
            }
            while let Some(target) = part {
                if self.is_whole_value(target.ty, value) {
                    self.add_item(target, value, items);
                    break;
                } else if self.check.unit.types.size(target.ty) == 0
                    && self.part(target.at(0)).is_none()
                {
                    break;
                }
                self.descend(target.at(0), levels, items);
                part = self.next_part(levels);
            }
        }
        let (reached, top) = (levels[0].position.saturating_add(1), levels.len() - 1);
        self.step(&mut levels[top]);
        Ok(part.map(|_| reached))
    }

    fn braced_cells(&mut self, target: Target, items: &mut Items) -> Parsed<u32> {
        let (open, mut cells) = (self.advance(), Vec::new());
        while self.kind() != Kind::RightBrace {
            cells.push(self.assignment()?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.close(Kind::RightBrace, open)?;
        let value = self
            .check
            .cell_list(&cells, target.ty, self.span(open, open));
        Ok(self.add_item(target, value, items))
    }

    /// designation: (`[` constant (`...` constant)? `]` | `.` name)+ `=`? | name `:`
    fn designation(
        &mut self,
        mut target: Target,
        levels: &mut Levels,
        items: &mut Items,
    ) -> Parsed<Vec<Repetition>> {
        let (first, mut repetitions) = (self.at, Vec::new());
        levels.clear();
        while matches!(self.kind(), Kind::Dot | Kind::LeftBracket) || self.at == first {
            if self.kind() == Kind::LeftBracket {
                let (position, extra) = self.index_designator(target)?;
                self.descend(target.at(position), levels, items);
                target = self.part(target.at(position)).unwrap_or(target);
                let stride = self.check.unit.types.size(target.ty);
                repetitions.extend((extra > 0).then_some(Repetition {
                    level: levels.len() - 1,
                    extra,
                    stride,
                    first_choice: items.choices.len(),
                }));
                continue;
            }
            self.eat(Kind::Dot);
            let name = self.expect(Kind::Identifier)?;
            let path = self.check.member_path(target.ty, name.into());
            for field in path.ok_or(Reported)? {
                let record = self.check.unit.types.record(target.ty);
                let level = target.at(field.0 - record.map_or(0, |record| record.fields.start));
                self.descend(level, levels, items);
                target = self.part(level).unwrap_or(target);
            }
        }
        let _ = self.eat(Kind::Equal) || self.eat(Kind::Colon);
        Ok(repetitions)
    }

    /// Gives the first index, and how many more a range covers.
    fn index_designator(&mut self, target: Target) -> Parsed<(u32, u32)> {
        let open = self.advance();
        let low = self.integer_constant("an index")?.unwrap_or(0);
        let high = if self.eat(Kind::Ellipsis) {
            self.integer_constant("an index")?.unwrap_or(low)
        } else {
            low
        };
        self.close(Kind::RightBracket, open)?;
        let exists = |index: i128| {
            i32::try_from(index)
                .is_ok_and(|index| index >= 0 && self.part(target.at(index as u32)).is_some())
        };
        match self.check.unit.types.shape(target.ty) {
            Shape::Error => Err(Reported),
            Shape::Array(..) if low <= high && exists(low) && exists(high) => {
                Ok((low as u32, (high - low) as u32))
            }
            _ => self.fail(
                self.span(open, open),
                format!("{} has no such element", self.check.quoted(target.ty)),
            ),
        }
    }

    /// Copies the items from `start` on. Each value is computed only for the first copy.
    fn repeat(&mut self, repetition: &Repetition, start: usize, items: &mut Items) -> Parsed<()> {
        let mut pattern = items.list[start..].to_vec();
        let choices = items.choices[repetition.first_choice..].to_vec();
        // A choice takes as much memory as two items.
        let weight = |items: usize, choices: usize| items + 2 * choices;
        let added = weight(pattern.len(), choices.len()).saturating_mul(repetition.extra as usize);
        if weight(items.list.len(), items.choices.len()) + added > limits::INITIALIZER_ITEMS {
            return self.fail(
                self.at - 1,
                format!(
                    "the initializer sets more than {} values",
                    limits::INITIALIZER_ITEMS
                ),
            );
        }
        for (original, copy) in items.list[start..].iter_mut().zip(&mut pattern) {
            if let Some(value) = copy.value.filter(|&value| self.varies(value)) {
                let (assignment, kept) = self.check.keep(value);
                (original.value, copy.value) = (Some(assignment), Some(kept));
            }
        }
        for shift in (1..=repetition.extra)
            .take_while(|_| added > 0)
            .map(|count| count * repetition.stride)
        {
            for mut choice in choices.iter().copied() {
                choice.target.offset += shift;
                self.choose_member(choice, items);
            }
            pattern.iter().for_each(|item| {
                items.push(Item {
                    offset: item.offset + shift,
                    ..*item
                })
            });
        }
        Ok(())
    }

    /// Whether an item's value is known only when the program runs.
    fn varies(&self, value: Expr) -> bool {
        let (unit, ty) = (&self.check.unit, self.check.ty(value));
        match unit.types.shape(ty) {
            Shape::Record(_) => {
                let item = Item {
                    offset: 0,
                    size: unit.types.size(ty),
                    bits: None,
                    value: Some(value),
                };
                image::paint(unit, ty, &[item], 0).is_err()
            }
            _ => unit.types.is_scalar(ty) && constant::value(unit, value).is_none(),
        }
    }
}
