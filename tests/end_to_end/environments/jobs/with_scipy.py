import scipy.linalg
import scipy.optimize

target = scipy.linalg.det([[2, 0], [1, 3]])
result = round(scipy.optimize.minimize_scalar(lambda x: (x - target) ** 2).x)
