//! Functions that are made to stand for intrinsics.

use super::*;

fn calls<'e>(values: impl IntoIterator<Item = &'e Expr>) -> usize {
    let mut count = 0;
    for value in values {
        value.walk(Access::Read, &mut |part, _| {
            count += usize::from(matches!(part.kind, ExprKind::Call(_)))
        });
    }
    count
}

impl Analyser<'_> {
    /// A procedure that applies a specific intrinsic, so that the intrinsic can be passed.
    pub(in crate::sema) fn intrinsic_wrapper(
        &mut self,
        name: &ast::Name,
    ) -> Option<Checked<ProcId>> {
        let signature = match name.key.as_str() {
            "dprod" => "x y",
            key => Intrinsic::named(generic(key))
                .filter(|known| known.class() == IntrinsicClass::Elemental)?
                .signature(),
        };
        let ty = match name.key.as_str() {
            "iabs" | "isign" | "idim" | "mod" => self.integer(),
            "aimag" | "conjg" | "cabs" | "csqrt" | "cexp" | "clog" | "csin" | "ccos" => {
                Type::Complex(self.options.real_kind)
            }
            "dconjg" | "dimag" => Type::Complex(8),
            key if key.starts_with("cd") || key.starts_with('z') => Type::Complex(8),
            "dim" | "dprod" => self.real(),
            key if key.starts_with('d') || key == "idnint" => Type::Real(8),
            _ => self.real(),
        };
        let id = self.new_wrapper(name);
        let required = signature.split(' ').filter(|word| !word.contains(['?', '.']));
        let actuals =
            required.map(|word| Actual::new(self.new_input(id, word, ty), name.span)).collect();
        Some(
            self.intrinsic_function(name, &name.key, actuals)
                .map(|value| self.returning(id, value)),
        )
    }

    /// A formula that names an argument twice moves into a function if that would repeat a call.
    pub(super) fn derived_evaluating_once(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        let formula = self.derived_intrinsic(key, given.clone())?;
        if calls([&formula]) <= calls(given.values())
            || !given.values().all(|value| NUMERIC.1(value.ty))
        {
            return Ok(formula);
        }
        let (id, mut arguments) = (self.new_wrapper(given.name), Vec::new());
        for (keyword, actual) in given.keywords.iter().zip(&mut given.actuals) {
            if let Some(Actual { value, .. }) = actual.as_mut().filter(|_| *keyword != "kind") {
                let dummy = self.new_input(id, keyword, value.ty);
                arguments.push(Some(std::mem::replace(value, dummy)));
            }
        }
        let value = self.derived_intrinsic(key, given)?;
        self.program[id].elemental = true;
        let call = Call { callee: Callee::Direct(self.returning(id, value)), arguments };
        Ok(Expr { kind: ExprKind::Call(Box::new(call)), ..formula })
    }

    fn new_wrapper(&mut self, name: &ast::Name) -> ProcId {
        let text = smol_str::format_smolstr!("intrinsic_{}", name.key);
        let id = self.new_procedure(&ast::Name::new(&text, name.span), ProcedureKind::Defined);
        (self.program[id].host, self.program[id].pure) = (None, true);
        id
    }

    fn new_input(&mut self, id: ProcId, name: &str, ty: Type) -> Expr {
        let mut dummy = Variable::new(name, ty, Owner::Procedure(id), self.program[id].span);
        (dummy.storage, dummy.attributes.intent) = (Storage::Dummy, Some(Intent::In));
        let dummy = self.program.variables.alloc(dummy);
        self.program[id].dummies.push(dummy);
        self.program.reference(dummy)
    }

    fn returning(&mut self, id: ProcId, value: Expr) -> ProcId {
        let Procedure { span, module, .. } = self.program[id];
        let result = self.program.variables.alloc(Variable::new(
            "value",
            value.ty,
            Owner::Procedure(id),
            span,
        ));
        let target = self.program.reference(result);
        self.program[id].body = vec![Stmt::new(StmtKind::Assign { target, value }, span)];
        self.program[id].result = Some(result);
        self.program[module].procedures.push(id);
        id
    }
}
