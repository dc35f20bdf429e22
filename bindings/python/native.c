/* weft._native: hands requests to Go with the GIL released. _native.pyi describes its functions. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "loader.c"

static PyObject *ndarray, *type_codes, *op_codes, *new_error, *dtype_name;
static unsigned long main_thread;

/* The callbacks come without the GIL. One that raises leaves its exception set, and none runs after it. */

static int check_signals(void *Py_UNUSED(context)) {
    PyGILState_STATE gil = PyGILState_Ensure();
    int raised = PyErr_Occurred() || PyErr_CheckSignals();
    PyGILState_Release(gil);
    return raised;
}

typedef struct {
    PyObject *function;
    Py_ssize_t element_bytes;
} callback;

/* The function gets copies, since it, or a traceback, may keep them. */
static int fold(void *acc, const void *next, size_t count, void *context) {
    const callback *c = context;
    Py_ssize_t bytes = (Py_ssize_t)count * c->element_bytes;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *a = PyErr_Occurred() ? NULL : PyByteArray_FromStringAndSize(acc, bytes);
    PyObject *b = a ? PyByteArray_FromStringAndSize(next, bytes) : NULL;
    PyObject *result = b ? PyObject_CallFunctionObjArgs(c->function, a, b, NULL) : NULL;
    int failed = !result || PyByteArray_Size(a) != bytes;
    if (!failed)
        memcpy(acc, PyByteArray_AsString(a), (size_t)bytes);
    Py_XDECREF(a);
    Py_XDECREF(b);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return failed;
}

static void posted(void *context) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallNoArgs(((const callback *)context)->function));
    PyGILState_Release(gil);
}

static void raise_last_error(void) {
    weft_comm_error e = *weft_comm_last_error(); /* which a finalizer could replace from here on */
    Py_ssize_t bytes = e.count * (Py_ssize_t)sizeof(int);
    PyObject *error = PyObject_CallFunction(new_error, "isy#y#sK", e.status, e.text, e.ranks, bytes, e.world_ranks,
                                            bytes, e.call, (unsigned long long)e.sequence);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

/* Returns false with an exception set. */
static bool run(request *r) {
    if (PyThread_get_thread_ident() == main_thread) /* where Python runs its signal handlers */
        r->ask = (uintptr_t)check_signals;
    PyThreadState *thread = PyEval_SaveThread();
    weft_comm_status status = weft_submit(r);
    PyEval_RestoreThread(thread);
    if (PyErr_Occurred())
        return false;
    if (status)
        raise_last_error();
    return !status;
}

/* Returns a table's code for a key, or -1. */
static long code_of(PyObject *table, PyObject *key) {
    PyObject *code = key ? PyDict_GetItemWithError(table, key) : NULL;
    return code ? PyLong_AsLong(code) : -1;
}

/* Takes None, or a plain array that Go can use as it is, whose type must be the request's if that is known. */
static bool view_array(PyObject *array, int flags, Py_buffer *view, request *r) {
    if (array == Py_None)
        return true;
    if ((PyObject *)Py_TYPE(array) != ndarray)
        return false;
    PyObject *dtype = PyObject_GetAttr(array, dtype_name);
    long type = code_of(type_codes, dtype);
    Py_XDECREF(dtype);
    if (type < 0 || (r->type >= 0 && r->type != type))
        return false;
    r->type = (weft_comm_type)type;
    /* NumPy has no format for ml_dtypes' types, so none is asked for. */
    return !PyObject_GetBuffer(array, view, flags | PyBUF_C_CONTIGUOUS) &&
           !((uintptr_t)view->buf & (uintptr_t)(view->itemsize - 1));
}

static bool as_int(PyObject *number, int *value) {
    long wide = PyLong_AsLong(number);
    *value = (int)wide;
    return *value == wide && (wide != -1 || !PyErr_Occurred());
}

static PyObject *try_arrays(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 7)
        return PyErr_Format(PyExc_TypeError, "try_arrays takes 7 arguments");
    request r = {.comm = (uintptr_t)PyLong_AsVoidPtr(args[1]), .type = -1, .seconds = -1};
    Py_buffer src = {.itemsize = 1}, dst = {.itemsize = 1};
    bool in_place = args[2] == args[3];
    bool plain = as_int(args[0], &r.call) && (r.op = (int)code_of(op_codes, args[4])) >= 0 &&
                 as_int(args[5], &r.to) && as_int(args[6], &r.from) &&
                 view_array(args[3], PyBUF_WRITABLE, &dst, &r) && (in_place || view_array(args[2], 0, &src, &r));
    bool failed = false;
    if (plain) {
        r.type = r.type < 0 ? 0 : r.type;
        r.dst = dst.buf;
        r.dst_count = (size_t)(dst.len / dst.itemsize);
        r.src = in_place ? r.dst : src.buf;
        r.src_count = in_place ? r.dst_count : (size_t)(src.len / src.itemsize);
        failed = !run(&r);
    } else {
        PyErr_Clear();
    }
    PyBuffer_Release(&src);
    PyBuffer_Release(&dst);
    return failed ? NULL : PyBool_FromLong(plain);
}

static int as_address(PyObject *number, void *address) {
    void *p = PyLong_AsVoidPtr(number);
    memcpy(address, &p, sizeof p);
    return p || !PyErr_Occurred();
}

static PyObject *submit(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"call",    "comm",     "type",        "op",          "to",   "source",        "src",
                            "src_count", "dst",    "dst_count",   "seconds",     "allocate", "send_counts", "recv_counts",
                            "fold",    "element_bytes", "posted", "text",        "dir",  NULL};
    request r = {.seconds = -1};
    PyObject *folder = Py_None, *poster = Py_None;
    callback c = {0};
    Py_ssize_t src_count = 0, dst_count = 0;
    int allocate = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "i|O&iiiiO&nO&ndpO&O&OnOyy", names, &r.call, as_address, &r.comm,
                                     &r.type, &r.op, &r.to, &r.from, as_address, &r.src, &src_count, as_address,
                                     &r.dst, &dst_count, &r.seconds, &allocate, as_address, &r.send_counts, as_address,
                                     &r.recv_counts, &folder, &c.element_bytes, &poster, &r.text, &r.dir))
        return NULL;
    r.src_count = (size_t)src_count;
    r.dst_count = (size_t)dst_count;
    r.allocate = allocate;
    r.fold = folder == Py_None ? NULL : fold;
    r.posted = poster == Py_None ? NULL : posted;
    c.function = r.fold ? folder : poster;
    r.context = &c;
    if (run(&r))
        return Py_BuildValue("NLLL", PyLong_FromVoidPtr(r.dst), (long long)r.results[0], (long long)r.results[1],
                             (long long)r.results[2]);
    if (allocate)
        free(r.dst);
    return NULL;
}

static PyObject *free_result(PyObject *Py_UNUSED(module), PyObject *number) {
    void *address;
    if (!as_address(number, &address))
        return NULL;
    free(address);
    Py_RETURN_NONE;
}

static PyObject *address_of(PyObject *Py_UNUSED(module), PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS))
        return NULL;
    PyObject *address = PyLong_FromVoidPtr(view.buf);
    PyBuffer_Release(&view);
    return address;
}

static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "OO!O!Ok", &ndarray, &PyDict_Type, &type_codes, &PyDict_Type, &op_codes, &new_error,
                          &main_thread))
        return NULL;
    Py_INCREF(args); /* for as long as the process */
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"try_arrays", (PyCFunction)(void (*)(void))try_arrays, METH_FASTCALL, NULL},
    {"submit", (PyCFunction)(void (*)(void))submit, METH_VARARGS | METH_KEYWORDS, NULL},
    {"free_result", free_result, METH_O, NULL},
    {"address_of", address_of, METH_O, NULL},
    {"configure", configure, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._native", .m_size = -1, .m_methods = functions};
    dtype_name = PyUnicode_InternFromString("dtype");
    PyObject *module = dtype_name ? PyModule_Create(&definition) : NULL;
#define ADD(name) if (module && PyModule_AddIntConstant(module, #name, CALL_##name)) Py_CLEAR(module);
    WEFT_CALLS(ADD)
    return module;
}
