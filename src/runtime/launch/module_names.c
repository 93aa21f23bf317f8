/* Finding a module's kernels by name. The source text is searched only to word an error. */
#include "runtime/launch/module.h"

#include "base/nearest.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MOST_LISTED = 12, MOST_LAUNCHES_LISTED = 4, LONGEST_NAME = 4096 };

/* Moves `text` past `part`, ignoring spaces in both, or gives false. */
static bool take(const char **text, const char *part) {
    for (;; part++) {
        *text += strspn(*text, " ");
        part += strspn(part, " ");
        if (!*part) return true;
        if (**text != *part) return false;
        ++*text;
    }
}

/* name = symbol | cpp_name ("(" types ")")? */
static bool has_name(const Signature *signature, const char *name) {
    if (strcmp(signature->symbol, name) == 0) return true;
    if (!take(&name, signature->name)) return false;
    if (!*name) return true;
    if (!take(&name, "(")) return false;
    for (int i = 0; i < signature->param_count; i++)
        if (!take(&name, i > 0 ? "," : "") || !take(&name, signature->params[i].type->name)) return false;
    return take(&name, ")") && !*name;
}

static bool is_overloaded(const Kernel *kernel) {
    for (const Kernel *other = kernel->module->kernels; other; other = other->next)
        if (other != kernel && strcmp(other->signature->name, kernel->signature->name) == 0) return true;
    return false;
}

void kernel_add_name(const Kernel *kernel, Text *text) {
    const Signature *signature = kernel->signature;
    text_add(text, signature->name);
    if (!is_overloaded(kernel)) return;
    text_add(text, "(");
    for (int i = 0; i < signature->param_count; i++)
        text_format(text, "%s%s", i > 0 ? ", " : "", signature->params[i].type->name);
    text_add(text, ")");
}

/* Those that `name` fits, or all if it is NULL. */
static void list_kernels(const Module *module, const char *name, const char *lead, Error *error) {
    Text list = {0};
    int listed = 0;
    for (const Kernel *kernel = module->kernels; kernel && listed <= MOST_LISTED; kernel = kernel->next) {
        if (name && !has_name(kernel->signature, name)) continue;
        text_add(&list, listed > 0 ? ", \"" : "\"");
        kernel_add_name(kernel, &list);
        text_add(&list, ++listed > MOST_LISTED && kernel->next ? "\", ..." : "\"");
    }
    if (listed > 0 && !list.exhausted) HINT(error, "%s %s", lead, list.bytes);
    text_free(&list);
}

static bool fail_no_kernel(const Module *module, Error *error) {
    const char *text = module_source(module)->text;
    FAIL(error, ERROR_COMPILE, "the source has no kernel (no __global__ function)");
    if (!text[strspn(text, " \t\n")]) return HINT(error, "it is empty");
    if (strstr(text, "__global__")) return HINT(error, "is it only declared, in a comment, or left out by an #if?");
    if (strstr(text, "<<<"))
        return HINT(
            error,
            "it launches kernels that are defined elsewhere: compile that file, or give its folder in include = {...}");
    if (strstr(text, "__device__"))
        return HINT(error, "a __device__ function can only be called by a kernel: mark the one to launch __global__");
    return HINT(error, "a kernel looks like this: __global__ void fill(int *out) { out[threadIdx.x] = 1; }");
}

/* Where the outline may have missed a template, the benefit of the doubt is given. */
bool module_check_useful(Module *module, Error *error) {
    if (module->kernels || edition_has_variables(module->newest)) return true;
    const Outline *outline = module_outline(module, error);
    const char *text = module_source(module)->text;
    bool is_whole = strstr(text, "<<<") || strstr(text, "main(");
    bool may_have_templates = strstr(text, "template") || (strstr(text, "include") && strchr(text, '"'));
    return outline &&
           (outline->template_count > 0 || (may_have_templates && !is_whole) || fail_no_kernel(module, error));
}

static void list_launched(const Outline *outline, const KernelTemplate *template, Error *error) {
    Phrase list = {""};
    for (int i = 0, listed = 0; i < outline->launched.count && listed < MOST_LAUNCHES_LISTED; i++)
        if (template_is_named(template, outline->launched.items[i]) &&
            strlen(list.text) + strlen(outline->launched.items[i]) + 5 < sizeof list.text)
            phrase_add(&list, "%s\"%s\"", listed++ > 0 ? ", " : "", outline->launched.items[i]);
    if (*list.text) HINT(error, "the host code launches %s", list.text);
}

static const char *only_template_name(Module *module, Error *error) {
    const Outline *outline = module_outline(module, error);
    if (!outline || (outline->template_count == 0 && !fail_no_kernel(module, error))) return NULL;
    const KernelTemplate *template = outline->templates;
    if (outline->template_count == 1 && !template_undeducible(template, template->name)) return template->name;
    if (outline->template_count == 1 && outline->launched.count == 1) return outline->launched.items[0];
    if (outline->template_count == 1)
        FAIL(error, ERROR_COMPILE, "the source has no kernel but a template, %s, which needs its arguments",
             template->name);
    else
        FAIL(error, ERROR_COMPILE, "the source has no kernel but %d templates, and cuda.kernel gives one",
             outline->template_count);
    HINT(error, "name the instance that you want, as in {name = \"%s<...>\"}", template->name);
    list_launched(outline, template, error);
    return NULL;
}

/* One that could not be compiled counts: the other may not be the one that was meant. */
const char *module_only_name(Module *module, Error *error) {
    const Build *build = module->newest->build;
    int count = 0;
    for (const Kernel *kernel = module->kernels; kernel; kernel = kernel->next) count++;
    if (count == 0) return only_template_name(module, error);
    for (int i = 0; i < build->rejected_count; i++) count += build->rejected[i].kind == REJECTED_KERNEL;
    if (count == 1) return module->kernels->signature->symbol;
    FAIL(error, ERROR_ARGUMENT, "the source has %d kernels, and cuda.kernel gives one", count);
    list_kernels(module, NULL, "choose with {name = ...} among", error);
    HINT(error, "or take them all from cuda.compile(source), with module:kernel(name)");
    return NULL;
}

/* The compiler pastes the name into its input, so nothing in it may end the expression. */
bool is_instance_name(const char *name) {
    const char *arguments = name + strspn(name, NAME_CHARACTERS ": ");
    size_t length = strlen(name);
    if (arguments == name || *arguments != '<' || name[length - 1] != '>' || length > LONGEST_NAME) return false;
    int depth = 0;
    for (const char *c = arguments; *c && depth >= 0; c++) depth += (*c == '(') - (*c == ')');
    return depth == 0 && !arguments[strspn(arguments, NAME_CHARACTERS " :<>,*&()[]+-.'")];
}

/* The compiler may spell an instance in another way than the user did: "k<unsigned int>" for "k<unsigned>". */
static const char *instance_symbol(const Module *module, const char *name) {
    for (const Edition *edition = module->newest; edition; edition = edition->older) {
        Strings instances = unit_source(edition->unit)->instances;
        for (int i = 0; i < instances.count; i++)
            if (strcmp(instances.items[i], name) == 0) return edition->build->instance_symbols[i];
    }
    return NULL;
}

static int count_matches(const Module *module, const char *name, Kernel **match) {
    const char *symbol = instance_symbol(module, name);
    int count = 0;
    for (Kernel *kernel = module->kernels; kernel; kernel = kernel->next) {
        if (!has_name(kernel->signature, symbol ? symbol : name)) continue;
        *match = kernel;
        count++;
    }
    return count;
}

static const char *unqualified(const char *name) {
    const char *scope_end = memrchr(name, ':', strcspn(name, "<("));
    return scope_end ? scope_end + 1 : name;
}

static const char *nearest_kernel(const Module *module, const char *name) {
    Nearest nearest = {.wanted = name};
    for (const Kernel *kernel = module->kernels; kernel; kernel = kernel->next) {
        if (strcmp(unqualified(kernel->signature->name), unqualified(name)) == 0) return kernel->signature->name;
        nearest_offer(&nearest, kernel->signature->name);
    }
    return nearest.best;
}

bool module_has_kernel(const Module *module, const char *name) {
    Kernel *match;
    return count_matches(module, name, &match) > 0;
}

bool module_check_compiled(const Module *module, const char *name, Error *error) {
    const Build *build = module->newest->build;
    for (const Rejected *rejected = build->rejected;
         build->rejected && rejected < build->rejected + build->rejected_count; rejected++) {
        const char *rest = name;
        if (!take(&rest, rejected->name) || (*rest && (!strchr("<(", *rest) || rejected->kind != REJECTED_KERNEL)))
            continue;
        FAIL(error, ERROR_COMPILE, "%s", rejected->text);
        if (*rejected->hint) HINT(error, "%s", rejected->hint);
        return rejected->kind != REJECTED_HOST_FUNCTION &&
               HINT(error, "that is why the module has no kernel %s", rejected->name);
    }
    return true;
}

/* Gives false if it is no template's name. */
static bool explain_template(const Outline *outline, const char *name, Error *error) {
    for (int i = 0; i < outline->template_count; i++) {
        const KernelTemplate *template = &outline->templates[i];
        if (strcmp(unqualified(template->name), unqualified(name)) != 0) continue;
        const TemplateParam *param = template_is_named(template, name) ? template_undeducible(template, name) : NULL;
        if (!param) {
            FAIL(error, ERROR_ARGUMENT, "the module has no kernel named \"%.200s\"", name);
            HINT(error, "did you mean \"%s\"?", template->name);
            return true;
        }
        FAIL(error, ERROR_ARGUMENT, "the kernel %s is a template, and no launch can tell its %s", name,
             param->declaration);
        HINT(error, "name the instance that you want, as in \"%s<...>\"", name);
        list_launched(outline, template, error);
        return true;
    }
    return false;
}

static void fail_unknown_kernel(Module *module, const char *name, Error *error) {
    const Outline *outline = module_outline(module, error);
    if (!outline || explain_template(outline, name, error)) return;
    FAIL(error, ERROR_ARGUMENT, "the module has no kernel named \"%.200s\"", name);
    if (module->kernels) HINT(error, "did you mean \"%s\"?", nearest_kernel(module, name));
    if (module->kernels && module->kernels->next) list_kernels(module, NULL, "it has", error);
    Phrase templates = {""};
    for (int i = 0; i < MIN(outline->template_count, MOST_LISTED); i++)
        phrase_add(&templates, "%s\"%s\"", i > 0 ? ", " : "", outline->templates[i].name);
    if (*templates.text) HINT(error, "its templates are %s", templates.text);
}

Kernel *module_find_kernel(Module *module, const char *name, Error *error) {
    Kernel *kernel = NULL;
    int count = count_matches(module, name, &kernel);
    if (count == 0 && !module_check_compiled(module, name, error)) return NULL;
    if (count == 0 && is_instance_name(name) && !instance_symbol(module, name)) {
        if (!module_instantiate(module, name, error)) return NULL;
        count = count_matches(module, name, &kernel);
    }
    if (count == 1) return kernel;
    if (count == 0) {
        fail_unknown_kernel(module, name, error);
        return NULL;
    }
    FAIL(error, ERROR_ARGUMENT, "%d kernels are named %s", count, name);
    list_kernels(module, name, "add the parameters' types to the name:", error);
    return NULL;
}
