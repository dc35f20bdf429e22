/* weft._native: hands requests to Go with the GIL released. _native.pyi describes its functions. */
#define PY_SSIZE_T_CLEAN
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <Python.h>
#include <numpy/ndarraytypes.h>

#include "loader.c"

enum { DTYPE, IS_CPU, IS_CONTIGUOUS, IS_NEG, IS_CONJ, NUMEL, DATA_PTR, NAMES };
static const char *const spellings[NAMES] = {"dtype",   "is_cpu", "is_contiguous", "is_neg",
                                             "is_conj", "numel",  "data_ptr"};

static PyObject *names[NAMES], *ndarray, *tensor_types, *type_codes, *op_codes, *new_error;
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
    PyObject *error = PyObject_CallFunction(new_error, "isy#y#sK", e.status, e.text, e.ranks, bytes,
                                            e.world_ranks, bytes, e.call, (unsigned long long)e.sequence);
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

/* Elements that Go can use as they are. */
typedef struct {
    void *data;
    size_t count;
    long type; /* -1 for None */
} elements;

static bool view_array(PyArrayObject *array, bool written, elements *e) {
    e->type = code_of(type_codes, (PyObject *)PyArray_DESCR(array));
    e->data = PyArray_DATA(array);
    e->count = 1;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        e->count *= (size_t)PyArray_DIM(array, axis);
    return e->type >= 0 && PyArray_CHKFLAGS(array, written ? NPY_ARRAY_CARRAY : NPY_ARRAY_CARRAY_RO);
}

/* Uses up an integer or a bool, and gives -1 for an exception. */
static intptr_t take_number(PyObject *number) {
    intptr_t value = number ? (intptr_t)PyLong_AsVoidPtr(number) : -1;
    Py_XDECREF(number);
    return value;
}

static intptr_t ask_tensor(PyObject *tensor, int method) {
    return take_number(PyObject_CallMethodObjArgs(tensor, names[method], NULL));
}

/* A tensor that is not dense has no data_ptr. */
static bool view_tensor(PyObject *tensor, elements *e) {
    PyObject *dtype = PyObject_GetAttr(tensor, names[DTYPE]);
    e->type = code_of(type_codes, dtype);
    Py_XDECREF(dtype);
    return e->type >= 0 && take_number(PyObject_GetAttr(tensor, names[IS_CPU])) == 1 &&
           ask_tensor(tensor, IS_CONTIGUOUS) == 1 && ask_tensor(tensor, IS_NEG) == 0 &&
           (e->type < WEFT_COMM_COMPLEX64 || ask_tensor(tensor, IS_CONJ) == 0) &&
           (e->count = (size_t)ask_tensor(tensor, NUMEL)) != SIZE_MAX &&
           (e->data = (void *)ask_tensor(tensor, DATA_PTR)) != (void *)-1;
}

static bool view(PyObject *object, bool written, elements *e) {
    *e = (elements){.type = -1};
    if ((PyObject *)Py_TYPE(object) == ndarray)
        return view_array((PyArrayObject *)object, written, e);
    return object == Py_None ||
           (PySet_Contains(tensor_types, (PyObject *)Py_TYPE(object)) == 1 && view_tensor(object, e));
}

static bool as_int(PyObject *number, int *value) {
    long wide = PyLong_AsLong(number);
    *value = (int)wide;
    return *value == wide && (wide != -1 || !PyErr_Occurred());
}

static PyObject *try_arrays(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 7)
        return PyErr_Format(PyExc_TypeError, "try_arrays takes 7 arguments");
    request r;
    clear_request(&r);
    elements src, dst;
    bool in_place = args[2] == args[3];
    if (!as_int(args[0], &r.call) || (r.op = (int)code_of(op_codes, args[4])) < 0 ||
        !as_int(args[5], &r.to) || !as_int(args[6], &r.from) || !view(args[3], true, &dst) ||
        (!in_place && !view(args[2], false, &src)) ||
        (!in_place && src.type != dst.type && src.type >= 0 && dst.type >= 0)) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
            return NULL;
        PyErr_Clear();
        Py_RETURN_FALSE;
    }
    if (in_place)
        src = dst;
    r.comm = (uintptr_t)PyLong_AsVoidPtr(args[1]), r.seconds = -1;
    r.type = (weft_comm_type)(src.type >= 0 ? src.type : dst.type >= 0 ? dst.type : 0);
    r.src = src.data, r.src_count = src.count, r.dst = dst.data, r.dst_count = dst.count;
    return run(&r) ? Py_NewRef(Py_True) : NULL;
}

static int as_address(PyObject *number, void *address) {
    void *p = PyLong_AsVoidPtr(number);
    memcpy(address, &p, sizeof p);
    return p || !PyErr_Occurred();
}

static PyObject *submit(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *fields[] = {"call",          "comm",     "type",        "op",          "to",
                             "source",        "src",      "src_count",   "dst",         "dst_count",
                             "seconds",       "allocate", "send_counts", "recv_counts", "fold",
                             "element_bytes", "posted",   "text",        "dir",         NULL};
    request r = {.seconds = -1};
    PyObject *folder = Py_None, *poster = Py_None;
    callback c = {0};
    Py_ssize_t src_count = 0, dst_count = 0;
    int allocate = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "i|O&iiiiO&nO&ndpO&O&OnOyy", fields, &r.call, as_address,
                                     &r.comm, &r.type, &r.op, &r.to, &r.from, as_address, &r.src, &src_count,
                                     as_address, &r.dst, &dst_count, &r.seconds, &allocate, as_address,
                                     &r.send_counts, as_address, &r.recv_counts, &folder, &c.element_bytes,
                                     &poster, &r.text, &r.dir))
        return NULL;
    r.src_count = (size_t)src_count;
    r.dst_count = (size_t)dst_count;
    r.allocate = allocate;
    r.fold = folder == Py_None ? NULL : fold;
    r.posted = poster == Py_None ? NULL : posted;
    c.function = r.fold ? folder : poster;
    r.context = &c;
    if (run(&r))
        return Py_BuildValue("NLLL", PyLong_FromVoidPtr(r.dst), (long long)r.results[0],
                             (long long)r.results[1], (long long)r.results[2]);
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
    if (!PyArg_ParseTuple(args, "OO!O!O!Ok", &ndarray, &PySet_Type, &tensor_types, &PyDict_Type, &type_codes,
                          &PyDict_Type, &op_codes, &new_error, &main_thread))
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
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._native", .m_size = -1,
                                     .m_methods = functions};
    for (int i = 0; i < NAMES; i++)
        if (!(names[i] = PyUnicode_InternFromString(spellings[i])))
            return NULL;
    PyObject *module = PyModule_Create(&definition);
#define ADD(name)                                                                                            \
    if (module && PyModule_AddIntConstant(module, #name, CALL_##name))                                       \
        Py_CLEAR(module);
    WEFT_CALLS(ADD)
    return module;
}
