//! The ways to write a link, which is a reference from one resource (the holder) to another (the
//! target). Under the `fixed` semantics, each form changes its holder exactly as its
//! [`LinkEffect`] says. The forms are HCL templates with these placeholders:
//!
//! | Placeholder | Meaning |
//! | --- | --- |
//! | `@R` | the target resource |
//! | `@IDS`, `@MAP` | its ids, as a list or by key |
//! | `@ID` | the one id that the link is to |
//! | `@KEY` | the holder's `count.index` or `each.key` |
//! | `@H` | a fresh name for a helper |
//! | `@REPEAT`, `@AT` | the holder's `count` or `for_each`, and the index of its helper's instance |
//! | `@SIZE` | the size of the target's pool |
//! | `@TYPE`, `@ARG` | the type of resources, and its argument that forces replacement |
//! | `«…»` | an expression, quoted for releases that need it |
//! | `‹…›` | an item of `depends_on` or `ignore_changes`, likewise |

use tfchurn_sim::semantics::Feature::{self, *};

use ConstructFamily::*;

/// What a form reads from the target.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    /// One instance, however it is picked.
    One,
    /// The list of its instances, from which the holder picks one by `count.index`.
    List,
    /// The map of its instances, from which the holder picks one by `each.key`.
    Map,
    /// All of its instances together.
    All,
}

/// What a link does to its holder when the target is replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkEffect {
    /// The holder is replaced when an id that it refers to is new.
    CarriesId,
    /// The expression mentions ids, but always has the same value.
    Constant,
    /// The expression is an item of `replace_triggered_by`.
    Triggers,
}

/// One way to write a link in HCL.
pub(super) struct LinkForm {
    pub over: Operand,
    pub family: ConstructFamily,
    pub needs: &'static [Feature],
    pub spelling: &'static str,
    /// Extra blocks that the expression needs, which are written in the root module.
    pub helper: &'static str,
    /// The code of the module `@H`.
    pub module: &'static str,
    pub effect: LinkEffect,
    /// Whether the holder and the target must both be in the root module.
    pub needs_root_module: bool,
}

impl LinkForm {
    /// Whether the form only passes an id along. Such a form can be used in a case of any `Theme`.
    pub fn is_simple(&self) -> bool {
        self.effect == LinkEffect::CarriesId
            && matches!(self.family, Plain | Functions | Loops | ConstructFamily::Locals)
    }

    pub fn reads_name(&self) -> bool {
        [self.spelling, self.helper].iter().any(|code| code.contains("@ARG.name"))
    }

    const fn direct(self) -> LinkForm {
        LinkForm { needs_root_module: true, ..self }
    }

    const fn with(self, helper: &'static str) -> LinkForm {
        LinkForm { helper, ..self.direct() }
    }

    const fn calling(self, module: &'static str) -> LinkForm {
        LinkForm { module, ..self }
    }

    const fn effect(self, effect: LinkEffect) -> LinkForm {
        LinkForm { effect, ..self }
    }

    const fn constant(self) -> LinkForm {
        self.effect(LinkEffect::Constant)
    }
}

const fn form(
    over: Operand,
    family: ConstructFamily,
    needs: &'static [Feature],
    spelling: &'static str,
) -> LinkForm {
    LinkForm {
        over,
        family,
        needs,
        spelling,
        helper: "",
        module: "",
        effect: LinkEffect::CarriesId,
        needs_root_module: false,
    }
}

const ANY: &[Feature] = &[];
const NEW: &[Feature] = &[Expressions];

#[rustfmt::skip]
pub(super) static ALL: &[LinkForm] = {
    use Operand::*;
    &[
        form(List, Plain, ANY, "element(@IDS, @KEY)"),
        form(One, Plain, ANY, "@ID"),
        form(All, Plain, ANY, r#"join(",", @IDS)"#),
        form(All, Functions, NEW, "jsonencode(@IDS)"),
        form(All, Loops, NEW, r#""%{ for id in @IDS }${id},%{ endfor }""#),
        form(All, ConstructFamily::Locals, &[Feature::Locals], "local.@H[1]").constant()
            .with("locals {\n  @H = [«join(\",\", @IDS)», \"same\"]\n}"),
        form(All, Lifecycle, &[Triggers], "@R").direct().effect(LinkEffect::Triggers),

        form(List, Plain, NEW, "@R[@KEY].id").direct(),
        form(List, Helpers, NEW, "@R[@KEY].@ARG.name").direct().constant(),
        form(List, Plain, NEW, "(@R[*].id)[@KEY]").direct(),
        form(List, Plain, ANY, r#"https://${@IDS[@KEY]}/${@IDS[@KEY]}/os.vhd"#),
        form(List, Functions, ANY, "element(concat(@IDS, @IDS), @KEY)"),
        form(List, Functions, ANY, r#"element(formatlist("x-%s", @IDS), @KEY)"#),
        form(List, Functions, ANY, "element(slice(@IDS, @KEY, @KEY + 1), 0)"),
        form(List, Functions, NEW, "flatten([@IDS])[@KEY]"),
        form(List, Functions, NEW, "reverse(reverse(@IDS))[@KEY]"),
        form(List, Functions, NEW, "tolist(@IDS)[@KEY]"),
        form(List, Functions, NEW, "chunklist(@IDS, 1)[@KEY][0]"),
        form(List, Functions, NEW, r#"coalescelist(@IDS, ["none"])[@KEY]"#),
        form(List, Functions, NEW, r#"setproduct(@IDS, ["x"])[@KEY][0]"#),
        form(List, Functions, NEW, r#"concat(["x"], @IDS)[@KEY + 1]"#),
        form(List, Functions, NEW, r#"contains(concat(["x"], @IDS), "x")"#).constant(),
        form(List, Loops, NEW, "[for i, id in @IDS : id if i == @KEY][0]"),
        form(List, Conditionals, NEW, "(@KEY >= 0 ? @IDS : [])[@KEY]"),
        form(List, Loops, NEW, "[for id in @IDS : id][@KEY]"),
        // Older releases refuse to validate `...` after a list that is not yet known.
        form(List, Loops, &[Moved], r#"merge([for i, id in @IDS : { "k${i}" = id }]...)["k${@KEY}"]"#),
        form(List, Conditionals, ANY, r#"@KEY >= 0 ? @IDS[@KEY] : "none""#),
        form(List, Conditionals, ANY, r#"length(@IDS) > 0 ? "some" : "none""#).constant(),
        form(List, Try, NEW, "try(@IDS, [])[@KEY]"),
        form(List, Try, NEW, r#"flatten([for id in @IDS : [try(id, "")]])[@KEY]"#),
        form(List, Refinements, NEW, "length(toset(@IDS)) > 0").constant(),
        form(List, Refinements, NEW, "length(sort(@IDS)) > 0").constant(),
        form(List, Refinements, NEW, r#"[for tag in [for id in @IDS : "x-${id}"] : tag if tag != ""][@KEY]"#),
        form(List, ConstructFamily::Locals, &[Feature::Locals], "local.@H[@KEY]").with("locals {\n  @H = «@IDS»\n}"),
        form(List, Modules, &[BareSplats], "module.@H.ids[@KEY]")
            .with("module \"@H\" {\n  source = \"./@H\"\n  ids    = «@IDS»\n}")
            .calling("variable \"ids\" {\n  default = []\n}\n\noutput \"ids\" {\n  value = «var.ids»\n}"),
        form(List, Helpers, &[TerraformData], "terraform_data.@H.output[@KEY]")
            .with("resource \"terraform_data\" \"@H\" {\n  input = @IDS\n}"),
        form(List, Helpers, NEW, r#""same""#).constant()
            .with("output \"@H\" {\n  value = zipmap([for i in range(@SIZE) : \"k${i}\"], @IDS)\n}"),
        form(List, Lifecycle, &[Triggers], "@R[@KEY]").direct().effect(LinkEffect::Triggers),
        form(List, Lifecycle, NEW, r#""same""#).constant().with(concat!(
            "resource \"@TYPE\" \"@H\" {\n  @ARG = @SIZE % 2 == 0 ? { a = \"x\", b = \"x\" } : { a = \"x\" }\n\n",
            "  lifecycle {\n    ignore_changes = [@ARG[\"b\"]]\n  }\n}",
        )),
        form(List, Data, ANY, "element(data.template_file.@H.*.rendered, @KEY)")
            .with("data \"template_file\" \"@H\" {\n  @REPEAT\n  template = «element(@IDS, @KEY)»\n}"),
        form(List, Data, ANY, "data.template_file.@H.*.rendered[@KEY]")
            .with("data \"template_file\" \"@H\" {\n  @REPEAT\n  template = «@IDS[@KEY]»\n}"),
        form(List, Data, ANY, "element(data.template_file.@H.*.rendered, @KEY)").constant()
            .with("data \"template_file\" \"@H\" {\n  @REPEAT\n  template = «element(@R.*.@ARG.name, @KEY)»\n}"),
        form(List, Data, NEW, "data.template_file.@H[@KEY].rendered").constant()
            .with("data \"template_file\" \"@H\" {\n  @REPEAT\n  template = @R[0].@ARG.name\n}"),

        form(Map, Plain, NEW, "lookup(@R, @KEY).id").direct(),
        form(Map, Functions, NEW, r#"lookup(@MAP, @KEY, "")"#),
        form(Map, Functions, NEW, "merge(@MAP, {})[@KEY]"),
        form(Map, Functions, NEW, "values(@MAP)[index(keys(@MAP), @KEY)]"),
        form(Map, Functions, NEW, "zipmap(keys(@MAP), values(@MAP))[@KEY]"),
        form(Map, Functions, NEW, "tomap(@MAP)[@KEY]"),
        form(Map, Functions, NEW, "contains(keys(@MAP), @KEY)").constant(),
        form(Map, Loops, NEW, "{ for key, id in @MAP : key => id... }[@KEY][0]"),
        form(Map, Try, NEW, "try(@MAP, {})[@KEY]"),
        form(Map, ConstructFamily::Locals, NEW, "local.@H[@KEY].id").with("locals {\n  @H = @R\n}"),
        form(Map, Lifecycle, &[Triggers], "@R[@KEY].id").direct().effect(LinkEffect::Triggers),

        form(One, Functions, ANY, r#"format("x-%s", @ID)"#),
        form(One, Functions, ANY, r#"coalesce(@ID, "none")"#),
        form(One, Functions, NEW, r#"lookup({ a = @ID, b = "same" }, "b", "")"#).constant(),
        form(One, Functions, &[Moved], "nonsensitive(sensitive(one([@ID])))"),
        form(One, Functions, &[ListAndMap], r#"element(values(map("a", @ID, "b", "same")), 1)"#).constant(),
        form(One, Conditionals, ANY, r#"1 > 0 ? "same" : @ID"#).constant(),
        form(One, Conditionals, ANY, r#"1 > 0 || @ID == "" ? "yes" : "no""#).constant(),
        form(One, Try, NEW, r#"try(@ID, "")"#),
        form(One, Try, NEW, "can(@ID)").constant(),
        form(One, Try, NEW, r#"length(formatlist("%s", try(@ID, "")))"#).constant(),
        form(One, Refinements, NEW, r#""x-${@ID}" != """#).constant(),
        form(One, Refinements, NEW, "upper(@ID) != null").constant(),
        form(One, Refinements, &[TerraformData], "@ID != null").constant(),
        form(One, Refinements, &[TerraformData], r#"startswith(format("x-%s", @ID), "x")"#).constant(),
        form(One, Refinements, NEW, r#"length("x-${@ID}"[*])"#).constant(),
        form(One, Refinements, NEW, r#"(@ID == "" ? 1 : 2) > 0"#).constant(),
        form(One, Lifecycle, NEW, r#""same""#).constant().with(concat!(
            "resource \"@TYPE\" \"@H\" {\n  @REPEAT\n  @ARG = @ID == \"\" ? {} : { a = \"x\" }\n\n",
            "  lifecycle {\n    ignore_changes = [@ARG]\n  }\n}",
        )),
        form(One, Data, NEW, "data.template_file.@H@AT.rendered")
            .with("data \"template_file\" \"@H\" {\n  @REPEAT\n  template = @ID\n}"),
        form(List, Data, &[Triggers], "data.template_file.@H[@KEY].rendered").with(concat!(
            "locals {\n  @H = @IDS\n}\n\ndata \"template_file\" \"@H\" {\n  @REPEAT\n  template = local.@H[@KEY]\n\n",
            "  lifecycle {\n    precondition {\n      condition     = length(local.@H) > 0\n",
            "      error_message = \"There are no ids.\"\n    }\n  }\n}",
        )),
        form(One, Data, ANY, "data.template_file.@H.rendered").constant().with(concat!(
            "resource \"@TYPE\" \"@H\" {\n  depends_on = [‹@R›]\n}\n\n",
            "data \"template_file\" \"@H\" {\n  template   = \"same\"\n  depends_on = [‹@TYPE.@H›]\n}",
        )),
        form(One, Data, &[ModuleRepetition], "module.@H@AT.text").constant()
            .with("module \"@H\" {\n  source = \"./@H\"\n  @REPEAT\n}")
            .calling(concat!(
                "resource \"@TYPE\" \"setup\" {}\n\n",
                "data \"template_file\" \"receipt\" {\n  template   = \"same\"\n  depends_on = [@TYPE.setup]\n}\n\n",
                "output \"text\" {\n  value = data.template_file.receipt.rendered\n}",
            )),
    ]
};

/// A group of language constructs that a case turns on or off together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ConstructFamily {
    /// Always on.
    Plain,
    Functions,
    Loops,
    Conditionals,
    Try,
    Locals,
    Modules,
    Data,
    Refinements,
    Lifecycle,
    Helpers,
    ForEach,
    Chaining,
    Vanishing,
}
