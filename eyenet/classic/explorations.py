"""What Chen tried before the MLP and set aside. Each takes the square around the limbus."""

import cv2
import numpy as np

BLOB_AREAS = (0.005, 0.6)  # of the square


def smoothings(grey: np.ndarray) -> dict[str, np.ndarray]:
    side = len(grey) // 40 * 2 + 1
    return {
        "as it is": grey,
        "erosion": cv2.erode(grey, np.ones((side, side), np.uint8)),
        "Gaussian": cv2.GaussianBlur(grey, (0, 0), side / 3),
        "bilateral": cv2.bilateralFilter(grey, side, 40, side),
    }


def blobs(grey: np.ndarray) -> np.ndarray:
    """Dark round blobs, as ellipses (N, 5)."""
    settings = cv2.SimpleBlobDetector.Params()
    settings.minArea, settings.maxArea = (share * grey.size for share in BLOB_AREAS)
    settings.minThreshold, settings.thresholdStep, settings.minConvexity = 5, 5, 0.8
    settings.filterByColor = False  # it tests the middle pixel, where a glint often lies
    found = cv2.SimpleBlobDetector.create(settings).detect(grey)
    return np.array([(*blob.pt, blob.size, blob.size, 0) for blob in found]).reshape(-1, 5)


def otsu(grey: np.ndarray) -> tuple[float, np.ndarray]:
    """The level that best parts the histogram in two, and what is darker."""
    return cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)


def sobel(grey: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.5)
    slopes = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    return cv2.convertScaleAbs(slopes, alpha=255 / (np.percentile(slopes, 98) + 1))


def canny(grey: np.ndarray) -> np.ndarray:
    return cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1.5), 20, 60)
