/*
 * Scripts in Lua. Lua's stack holds the error handler and the deliverer, and above them each
 * callback at a fixed position.
 */
#include "script/language.h"
#include "text/timing.h"

#ifdef LUAJIT_LIBRARY
#include <dlfcn.h>
#include <lauxlib.h>
#include <lualib.h>

/* clang-format off */
#define SYMBOLS(X) \
	X(luaL_callmeta) X(luaL_loadbuffer) X(luaL_newstate) X(luaL_openlibs) X(luaL_traceback) \
	X(lua_close) X(lua_createtable) X(lua_rawget) X(lua_next) X(lua_pcall) X(lua_pushboolean) \
	X(lua_pushcclosure) X(lua_pushlstring) X(lua_pushnil) X(lua_pushnumber) X(lua_pushstring) \
	X(lua_pushvalue) X(lua_rawseti) X(lua_replace) X(lua_setfield) X(lua_settop) X(lua_tolstring) \
	X(lua_type) X(lua_error) X(lua_toboolean) X(lua_tointeger)
/* clang-format on */

enum {
	HANDLER_SLOT = 1,
	DELIVERER_SLOT,
	FIRST_CALLBACK_SLOT,
	LAST_SLOT = FIRST_CALLBACK_SLOT + CALLBACK_COUNT - 1,
};

/* Lua copies such a table from a template, which is much quicker than to set its fields from C. */
static const char deliverer[] =
	"return function(callback, tid, depth, timestamp, address, duration, name, timing, args, "
	"retval)"
	"  local call = { tid = tid, depth = depth, timestamp = timestamp, address = address,"
	"                 duration = duration, name = name, timing = timing }"
	"  if args then call.args = args end"
	"  if retval then call.retval = retval end"
	"  return callback(call) "
	"end";

static struct {
	SYMBOLS(DECLARE_SYMBOL)
} api;

static lua_State *lua;
static int exit_outcome; /* once os.exit has been called */

static bool bind_symbols(void *library)
{
	return SYMBOLS(BIND_SYMBOL) true;
}

static int add_traceback(lua_State *state)
{
	api.luaL_callmeta(state, 1, "__tostring");

	const char *message = api.lua_tolstring(state, -1, NULL);
	api.luaL_traceback(state, state, message ? message : "an error that is no string", 1);
	return 1;
}

/* Takes the place of os.exit, which would end the recorder too. */
static int exit_script(lua_State *state)
{
	bool is_false = api.lua_type(state, 1) == LUA_TBOOLEAN && !api.lua_toboolean(state, 1);

	exit_outcome = EXIT_WITH(is_false ? EXIT_FAILURE : (uint8_t)api.lua_tointeger(state, 1));
	api.lua_pushstring(state, "the script has called os.exit");
	return api.lua_error(state);
}

static int outcome_of(int status)
{
	if (status == 0 || exit_outcome)
		return exit_outcome;
	fflush(stdout);
	if (output_is_closed())
		return EXIT_WITH(0);
	fprintf(stderr, "%s\n", api.lua_tolstring(lua, -1, NULL));
	return -1;
}

static int call_with(int argument_count)
{
	return outcome_of(api.lua_pcall(lua, argument_count, 0, HANDLER_SLOT));
}

/* Bypasses the metatable, with which a strict script turns an unknown global into an error. */
static int push_global(const char *name)
{
	api.lua_pushstring(lua, name);
	api.lua_rawget(lua, LUA_GLOBALSINDEX);
	return api.lua_type(lua, -1);
}

static int load(const char *path, struct buffer *text, struct error *error)
{
	AUTO_BUFFER struct buffer name = { 0 };

	if (!(lua = api.luaL_newstate()))
		return fail_memory(error);
	api.luaL_openlibs(lua);
	push_global("os");
	api.lua_pushcclosure(lua, exit_script, 0);
	api.lua_setfield(lua, -2, "exit");
	api.lua_settop(lua, 0);
	api.lua_pushcclosure(lua, add_traceback, 0);
	if (api.luaL_loadbuffer(lua, deliverer, strlen(deliverer), "=tracery") != 0 ||
	    api.lua_pcall(lua, 0, 1, 0) != 0)
		return fail_memory(error);
	api.lua_settop(lua, LAST_SLOT);
	buffer_printf(&name, "@%s", path);

	int status = api.luaL_loadbuffer(lua, buffer_text(text), text->size, buffer_text(&name));
	return status == 0 ? call_with(0) : outcome_of(status);
}

static bool find(enum callback callback)
{
	bool is_defined = push_global(callback_names[callback]) != LUA_TNIL;

	api.lua_replace(lua, FIRST_CALLBACK_SLOT + (int)callback);
	return is_defined;
}

static int list_functions(struct buffer *names)
{
	int type = push_global(FUNCTION_LIST);
	bool is_list = type == LUA_TTABLE;

	for (api.lua_pushnil(lua); is_list && api.lua_next(lua, -2); api.lua_settop(lua, -2))
		if ((is_list = api.lua_type(lua, -1) == LUA_TSTRING))
			buffer_put_string(names, api.lua_tolstring(lua, -1, NULL));
	api.lua_settop(lua, LAST_SLOT);
	return is_list || type == LUA_TNIL ? 0 : -1;
}

static void list_definitions(struct buffer *names)
{
	for (api.lua_pushnil(lua); api.lua_next(lua, LUA_GLOBALSINDEX); api.lua_settop(lua, -2))
		if (api.lua_type(lua, -2) == LUA_TSTRING && api.lua_type(lua, -1) == LUA_TFUNCTION)
			buffer_put_string(names, api.lua_tolstring(lua, -2, NULL));
}

static int begin(const struct script_settings *settings)
{
	api.lua_pushvalue(lua, FIRST_CALLBACK_SLOT + CALLBACK_BEGIN);
	api.lua_createtable(lua, 0, 0);
	api.lua_pushboolean(lua, settings->is_recording);
	api.lua_setfield(lua, -2, "record");
	api.lua_pushstring(lua, settings->version);
	api.lua_setfield(lua, -2, "version");
	api.lua_createtable(lua, 0, 0);
	for (size_t i = 0; i < settings->word_count; i++) {
		api.lua_pushstring(lua, settings->words[i]);
		api.lua_rawseti(lua, -2, (int)i + 1);
	}
	api.lua_setfield(lua, -2, "cmds");
	return call_with(1);
}

static void push_value(const struct script_value *value)
{
	if (value->kind == SCRIPT_TEXT)
		api.lua_pushlstring(lua, value->text, value->size);
	else
		api.lua_pushnumber(lua, value->kind == SCRIPT_FLOAT ? value->real
		                        : value->kind == SCRIPT_SIGNED
		                                ? (double)(int64_t)value->integer
		                                : (double)value->integer);
}

/* As the deliverer's `args` and `retval`. Returns how many of those it has pushed. */
static int push_values(const struct script_call *call)
{
	if (!call->value_count || (call->callback == CALLBACK_EVENT && !call->values[0].size))
		return 0;
	if (call->callback == CALLBACK_ENTRY) {
		api.lua_createtable(lua, (int)call->value_count, 0);
		for (size_t i = 0; i < call->value_count; i++) {
			push_value(&call->values[i]);
			api.lua_rawseti(lua, -2, (int)i + 1);
		}
		return 1;
	}
	if (call->callback == CALLBACK_EXIT)
		api.lua_pushnil(lua);
	push_value(&call->values[0]);
	return call->callback == CALLBACK_EXIT ? 2 : 1;
}

static int call_back(const struct script_call *call)
{
	const uint64_t numbers[] = { (uint32_t)call->tid, call->depth, call->time, call->address,
		                     call->duration };

	if (call->callback == CALLBACK_END) {
		api.lua_pushvalue(lua, FIRST_CALLBACK_SLOT + CALLBACK_END);
		return call_with(0);
	}
	api.lua_pushvalue(lua, DELIVERER_SLOT);
	api.lua_pushvalue(lua, FIRST_CALLBACK_SLOT + (int)call->callback);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		api.lua_pushnumber(lua, (double)numbers[i]);
	api.lua_pushstring(lua, call->name);
	api.lua_pushstring(lua, call->timing == TIMING_MEASURED ? NULL : timing_name(call->timing));
	return call_with(3 + (int)COUNT_OF(numbers) + push_values(call));
}

static int close_interpreter(void)
{
	if (lua)
		api.lua_close(lua);
	return 0;
}
#endif

const struct language lua_language = {
	.name = "LuaJIT",
	.suffix = ".lua",
	.package = "libluajit-5.1-2",
	.build_package = "libluajit-5.1-dev",
#ifdef LUAJIT_LIBRARY
	.library = LUAJIT_LIBRARY,
	.bind = bind_symbols,
	.load = load,
	.begin = begin,
	.list_functions = list_functions,
	.list_definitions = list_definitions,
	.find = find,
	.call = call_back,
	.close = close_interpreter,
#endif
};
