/* The module steps of compare.py: the C contender, the handshake, and a quick way for Python to make the
 * pass. */
#include <Python.h>
#include <stdatomic.h>
#include <weft_comm.h>

static void (*pass)(float *next, const float *result, long bytes, float scale, float k);
static void (*go_all_reduce)(float *x, long count);
static weft_comm comm;
static int rank;
static float *x;
static long count;
static _Atomic long *lines;

static inline void pass_after(long step) {
    pass(x, x, 4 * count, 0.25f, (float)(1 + rank + (step & 63) * 3));
}

static PyObject *failure(void) {
    return PyErr_Format(PyExc_RuntimeError, "%s", weft_comm_last_error()->text);
}

/* join(name, rank, and the addresses of the pass, of go_all_reduce and of a page that both ranks share) */
static PyObject *join(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "sikkk", &name, &rank, &pass, &go_all_reduce, &lines))
        return NULL;
    return weft_comm_join(name, rank, 2, NULL, &comm) ? failure() : Py_NewRef(Py_None);
}

/* use(address, count) names the floats of later steps. */
static PyObject *use(PyObject *Py_UNUSED(module), PyObject *args) {
    return PyArg_ParseTuple(args, "kl", &x, &count) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *local_pass(PyObject *Py_UNUSED(module), PyObject *step) {
    pass_after(PyLong_AsLong(step));
    Py_RETURN_NONE;
}

static PyObject *c_steps(PyObject *Py_UNUSED(module), PyObject *number) {
    for (long step = 0, steps = PyLong_AsLong(number); step < steps; step++) {
        if (weft_comm_all_reduce(comm, x, x, count, WEFT_FLOAT32, WEFT_ADD))
            return failure();
        pass_after(step);
    }
    Py_RETURN_NONE;
}

static PyObject *bare_steps(PyObject *Py_UNUSED(module), PyObject *number) {
    for (long step = 0, steps = PyLong_AsLong(number); step < steps; step++) {
        go_all_reduce(x, count);
        pass_after(step);
    }
    Py_RETURN_NONE;
}

static PyObject *handshakes(PyObject *Py_UNUSED(module), PyObject *number) {
    static long made;
    for (long end = made + PyLong_AsLong(number); made < end;) {
        atomic_store_explicit(&lines[32 * rank], ++made, memory_order_release);
        while (atomic_load_explicit(&lines[32 * !rank], memory_order_acquire) < made)
            __builtin_ia32_pause();
    }
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_steps(void) {
    static PyMethodDef functions[] = {
        {"join", join, METH_VARARGS, NULL},
        {"use", use, METH_VARARGS, NULL},
        {"c_steps", c_steps, METH_O, NULL},
        {"local_pass", local_pass, METH_O, NULL},
        {"bare_steps", bare_steps, METH_O, NULL},
        {"handshakes", handshakes, METH_O, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "steps", .m_methods = functions};
    return PyModule_Create(&definition);
}
